package io.ringroute.internal.key;

import org.jspecify.annotations.Nullable;

/** All that places one record: its key's text, and its split key's if it has one. */
public record RecordKey(String key, @Nullable String split) {

    @Override
    public String toString() {
        return KeyText.quote(key) + (split == null ? "" : " (split key " + KeyText.quote(split) + ")");
    }
}
