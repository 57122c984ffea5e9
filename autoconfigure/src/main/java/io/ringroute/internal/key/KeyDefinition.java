package io.ringroute.internal.key;

import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where a collection or table keeps its key, in the store's own names: document paths or columns. */
public record KeyDefinition(List<Field> parts, @Nullable Field split) {

    /** One stored field of a key. */
    public record Field(String path, KeyType type) {

        @Override
        public String toString() {
            return path + " (" + type.name().toLowerCase(Locale.ROOT) + ")";
        }
    }

    /** The parts and then the split key. A position in this list is a slot of a {@link KeyFilter}. */
    public List<Field> fields() {
        return split == null
                ? parts
                : Stream.concat(parts.stream(), Stream.of(split)).toList();
    }

    @Override
    public String toString() {
        return parts + (split == null ? "" : " split by " + split);
    }
}
