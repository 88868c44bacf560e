<schema name="pages" version="1.7">
  <fieldType name="string" class="solr.StrField"/>
  <fieldType name="long" class="solr.LongPointField"/>
  <fieldType name="words" class="solr.TextField">
    <analyzer><tokenizer class="solr.WhitespaceTokenizerFactory"/></analyzer>
  </fieldType>
  <fieldType name="path" class="solr.NestPathField"/>
  <field name="id" type="string"/>
  <field name="text" type="string"/>
  <field name="site" type="string"/>
  <field name="tags" type="string" multiValued="true"/>
  <field name="rank" type="long" stored="false" useDocValuesAsStored="false"/>
  <field name="everything" type="words" stored="false" multiValued="true"/>
  <field name="labels" type="string" multiValued="true"/>
  <dynamicField name="*_unstored" type="words" stored="false"/>
  <field name="cluster_id" type="long"/>
  <field name="group_id" type="string"/>
  <field name="_version_" type="long"/>
  <field name="_root_" type="string" stored="false" docValues="false"/>
  <field name="_nest_path_" type="path"/>
  <copyField source="text" dest="everything"/>
  <copyField source="tags" dest="labels"/>
  <uniqueKey>id</uniqueKey>
</schema>
