{% set low, high = stops[0][0], stops[-1][0] %}
<pipe>
  <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" alphaBand="-1" classificationMin="{{ low }}" classificationMax="{{ high }}">
    <rastershader>
      <colorrampshader colorRampType="INTERPOLATED" minimumValue="{{ low }}" maximumValue="{{ high }}" clip="0" labelPrecision="1">
        {% for value, colour, opacity in stops %}
        <item value="{{ value }}" color="{{ colour }}" alpha="{{ opacity }}" label="{{ value }}"/>
        {% endfor %}
      </colorrampshader>
    </rastershader>
  </rasterrenderer>
</pipe>
