{% from "drop_down.xml" import choose %}
<renderer-v2 type="singleSymbol">
  <symbols>
    <symbol name="0" type="marker" alpha="1">
      <layer class="GeometryGenerator" enabled="1">
        <Option type="Map">
          <Option name="SymbolType" type="QString" value="Fill"/>
          <Option name="geometryModifier" type="QString" value="if(coalesce(@landcover_point, number) = number, make_polygon(make_line({% for x, y in corners + corners[:1] %}translate($geometry, {{ '%.12f' % x }}, {{ '%.12f' % y }}){{ ', ' if not loop.last }}{% endfor %})), null)"/>
        </Option>
        <symbol name="@0@0" type="fill" alpha="1">
          {% for colour, width in (("0,0,0,255", 0.9), ("255,255,0,255", 0.4)) %}
          <layer class="SimpleLine" enabled="1"><Option type="Map">
            <Option name="line_color" type="QString" value="{{ colour }}"/><Option name="line_width" type="QString" value="{{ width }}"/>
          </Option></layer>
          {% endfor %}
        </symbol>
      </layer>
    </symbol>
  </symbols>
</renderer-v2>
<fieldConfiguration>
  {{ choose(field, choices) }}
  {% for name in ("fid", "stratum", "stratum_size") %}<field name="{{ name }}"><editWidget type="Hidden"><config><Option/></config></editWidget></field>{% endfor %}
</fieldConfiguration>
<attributetableconfig sortExpression="&quot;number&quot;" sortOrder="0">
  <columns>
    {% for name in ("fid", "number", field, "stratum", "stratum_size") %}<column name="{{ name }}" type="field" width="-1" hidden="{{ (name not in ('number', field)) | int }}"/>{% endfor %}
  </columns>
</attributetableconfig>
<editable><field name="number" editable="0"/></editable>
<previewExpression>"number"</previewExpression>
{% set script %}{% include 'next_point.txt' %}{% endset %}
<attributeactions>
  <actionsetting type="1" name="Label the next points" shortTitle="Label the next points" id="{6c616e64-636f-7665-7200-000000000003}" capture="0" action="{{ script | e | replace('\n', '&#10;' | safe) }}">
    <actionScope id="Layer"/>
  </actionsetting>
</attributeactions>
