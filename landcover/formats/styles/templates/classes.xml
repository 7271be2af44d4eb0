<pipe>
  <rasterrenderer type="paletted" band="1" opacity="{{ opacity }}" alphaBand="-1">
    <colorPalette>
      {% for class in legend.classes %}
      <paletteEntry value="{{ class.code }}" color="{{ class.colour }}" alpha="{{ 170 if class.code == veiled else 255 }}" label="{{ class.name }}"/>
      {% endfor %}
    </colorPalette>
  </rasterrenderer>
</pipe>
