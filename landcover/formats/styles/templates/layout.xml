{% set frame = "{6c616e64-636f-7665-7200-000000000001}" %}
{% set width, height = layout.size %}
{% macro item(kind, id, left, top, width, height) %}type="{{ kind }}" id="{{ id }}" position="{{ left }},{{ top }},mm" size="{{ width }},{{ height }},mm" visibility="1" opacity="1" referencePoint="0"{% endmacro %}
{% macro font(points) %}<text-style fontFamily="Sans Serif" fontSize="{{ points }}" fontSizeUnit="Point" textColor="0,0,0,255" textOpacity="1"/>{% endmacro %}
<Layouts>
  <Layout name="Map" units="mm" printResolution="300">
    <PageCollection>
      <symbol type="fill" name="" alpha="1"><layer class="SimpleFill" enabled="1"><Option type="Map">
        <Option name="color" type="QString" value="255,255,255,255"/><Option name="outline_style" type="QString" value="no"/>
      </Option></layer></symbol>
      <LayoutItem {{ item(65638, "", 0, 0, 297, 210) }} background="true"><LayoutObject/></LayoutItem>
    </PageCollection>
    <LayoutItem {{ item(65639, "map", 18, 14, width, height) }} uuid="{{ frame }}" frame="true" outlineWidthM="0.3,mm" zValue="1" keepLayerSet="true">
      <LayoutObject/>
      <Extent xmin="{{ layout.bounds[0] }}" ymin="{{ layout.bounds[1] }}" xmax="{{ layout.bounds[2] }}" ymax="{{ layout.bounds[3] }}"/>
      <LayerSet>
        {% for layer in layers %}{% if layer.is_printed %}<Layer name="{{ layer.title }}" provider="gdal">landcover_layer_{{ loop.index }}</Layer>{% endif %}{% endfor %}
      </LayerSet>
      <ComposerMapGrid name="Grid" uuid="{6c616e64-636f-7665-7200-000000000002}" show="1" position="3" gridStyle="1" crossLength="1.5" intervalX="{{ layout.interval }}" intervalY="{{ layout.interval }}" gridFrameStyle="3" gridFrameWidth="1.5" gridFramePenThickness="0.2" gridFramePenColor="0,0,0,255" showAnnotation="1" annotationFormat="0" annotationPrecision="{{ layout.decimals }}" frameAnnotationDistance="1" leftAnnotationDisplay="0" bottomAnnotationDisplay="0" rightAnnotationDisplay="3" topAnnotationDisplay="3" leftAnnotationPosition="1" bottomAnnotationPosition="1" leftAnnotationDirection="1" bottomAnnotationDirection="0">
        {{ font(9) }}
      </ComposerMapGrid>
    </LayoutItem>
    <LayoutItem {{ item(65642, "legend", width + 24, 12, 70, 60) }} map_uuid="{{ frame }}" title="" zValue="2" resizeToContents="1" columnCount="1" boxSpace="2" symbolWidth="7" symbolHeight="4" rasterBorder="1" rasterBorderColor="0,0,0,255" rasterBorderWidth="0.1">
      <LayoutObject/>
      <layer-tree-group>
        {% for layer in layers %}
        {% if layer.is_printed %}
        <layer-tree-layer id="landcover_layer_{{ loop.index }}" name="{{ layer.title }}" providerKey="gdal" checked="Qt::Checked">
          {# The first entry of a raster's legend names its band. #}
          <customproperties><Option type="Map"><Option name="legend/node-order" type="QString" value="{{ range(1, layer.renderer.count('<paletteEntry') + 1) | join(',') }}"/></Option></customproperties>
        </layer-tree-layer>
        {% endif %}
        {% endfor %}
      </layer-tree-group>
    </LayoutItem>
    {% set in_kilometres = layout.segment >= 1000 %}
    <LayoutItem {{ item(65646, "scale bar", 18, height + 24, 70, 12) }} mapUuid="{{ frame }}" zValue="3" style="Single Box" unitType="meters" unitLabel="{{ 'km' if in_kilometres else 'm' }}" numMapUnitsPerScaleBarUnit="{{ 1000 if in_kilometres else 1 }}" numUnitsPerSegment="{{ layout.segment }}" numSegments="2" numSegmentsLeft="0" segmentSizeMode="0" height="2" labelBarSpace="2" boxContentSpace="1" outlineWidth="0.3">
      <LayoutObject/>
      {{ font(9) }}
    </LayoutItem>
    <LayoutItem {{ item(65640, "north arrow", 95, height + 23, 12, 12) }} mapUuid="{{ frame }}" zValue="4" northMode="1" mode="0" resizeMode="0" file=":/images/north_arrows/layout_default_north_arrow.svg" svgFillColor="255,255,255,255" svgBorderColor="0,0,0,255" svgBorderWidth="0.2"><LayoutObject/></LayoutItem>
  </Layout>
</Layouts>
