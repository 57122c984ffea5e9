package io.ringroute.internal.jdbc.insight;

import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.jdbc.key.ColumnCodec;
import java.util.List;

/** Tells the columns of an entity, for one kind of object mapper. */
public interface SqlMapping {

    /** The single-valued properties in the entity's own table, with columns as SQL writes them. Empty if not mapped. */
    List<DataReader.Field> fieldsOf(Class<?> entity);

    /** How the mapper reads and writes one of the entity's {@link #fieldsOf fields}. */
    ColumnCodec codecOf(Class<?> entity, String field);
}
