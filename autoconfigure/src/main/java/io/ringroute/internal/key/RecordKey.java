package io.ringroute.internal.key;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All that places one record: its key's text, and its split key's if it has one. */
public record RecordKey(String key, @Nullable String split) {

    /** The texts of the parts and then the split key's, for a key of so many parts. A sole part may hold the separator. */
    public List<String> texts(int parts) {
        if (parts == 1 && split == null) {
            return List.of(key);
        }
        return Stream.concat(
                        parts == 1 ? Stream.of(key) : Stream.of(key.split(String.valueOf(KeyText.SEPARATOR), -1)),
                        Stream.ofNullable(split))
                .toList();
    }

    @Override
    public String toString() {
        return KeyText.quote(key) + (split == null ? "" : " (split key " + KeyText.quote(split) + ")");
    }
}
