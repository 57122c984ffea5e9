package io.ringroute.internal.insight.advisor;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.Store;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An entity whose data is to be read, with the names that a request may use for its fields. */
record InspectedEntity(Dataset dataset, boolean spread, DataReader reader, List<DataReader.Field> fields) {

    /** By the property's name or the stored one. The request's text goes no further than this look-up. */
    DataReader.Field field(String name) {
        return fields.stream()
                .filter(field -> field.name().equals(name))
                .findFirst()
                .or(() -> fields.stream()
                        .filter(field -> sameName(field.stored(), name))
                        .findFirst())
                .orElseThrow(() -> new IllegalArgumentException(
                        dataset.label() + " has no field " + KeyText.quote(name) + ". Use one of "
                                + fields.stream().map(DataReader.Field::name).toList() + "."));
    }

    List<DataReader.Field> key() {
        KeyDefinition key = dataset.key();
        return key == null ? List.of() : key.parts().stream().map(this::stored).toList();
    }

    DataReader.@Nullable Field splitKey() {
        KeyDefinition key = dataset.key();
        return key == null || key.split() == null ? null : stored(key.split());
    }

    /** SQL names differ in case and quotes between the mapping and the key's definition. */
    boolean sameName(String one, String other) {
        return dataset.store() == Store.JDBC ? unquoted(one).equalsIgnoreCase(unquoted(other)) : one.equals(other);
    }

    private DataReader.Field stored(KeyDefinition.Field part) {
        return fields.stream()
                .filter(field -> sameName(field.stored(), part.path()))
                .findFirst()
                .orElseGet(() -> new DataReader.Field(part.path(), part.path(), Object.class));
    }

    private static String unquoted(String name) {
        return name.replaceAll("[\"`]", "");
    }
}
