{% macro choose(name, choices) %}
  <field name="{{ name }}">
    <editWidget type="ValueMap">
      <config>
        <Option type="Map">
          <Option name="map" type="List">
            {# QGIS stores this identifier for NULL. #}
            <Option type="Map"><Option name="(not labelled)" type="QString" value="{2839923C-8B7D-419E-B84B-CA2FE9B80EC7}"/></Option>
            {% for choice in choices %}
            <Option type="Map"><Option name="{{ choice }}" type="QString" value="{{ choice }}"/></Option>
            {% endfor %}
          </Option>
        </Option>
      </config>
    </editWidget>
  </field>
{% endmacro %}
