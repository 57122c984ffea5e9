package io.ringroute.internal.actuate;

import java.util.LinkedHashMap;
import org.jspecify.annotations.Nullable;

/** An object in a response, whose fields keep their order. */
@SuppressWarnings("serial")
final class JsonObject extends LinkedHashMap<String, Object> {

    static JsonObject of(String name, @Nullable Object value) {
        return new JsonObject().and(name, value);
    }

    /** Adds the field, unless its value is null. */
    JsonObject and(String name, @Nullable Object value) {
        if (value != null) {
            put(name, value);
        }
        return this;
    }
}
