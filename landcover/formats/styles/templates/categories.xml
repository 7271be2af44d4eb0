{% from "drop_down.xml" import choose %}
{% from "symbol.xml" import symbol %}
<renderer-v2 type="categorizedSymbol" attr="{{ field }}">
  <categories>
    {% for value, class in categories %}
    <category symbol="{{ loop.index0 }}" value="{{ value }}" label="{{ class.name }}" render="true"/>
    {% endfor %}
  </categories>
  <symbols>
    {% for value, class in categories %}
    {{ symbol(loop.index0, class.rgb, opacity, points) }}
    {% endfor %}
  </symbols>
</renderer-v2>
{% if drop_down %}
<fieldConfiguration>
  {{ choose(*drop_down) }}
</fieldConfiguration>
{% endif %}
