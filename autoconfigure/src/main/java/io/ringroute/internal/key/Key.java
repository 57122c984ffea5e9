package io.ringroute.internal.key;

import io.ringroute.RoutingException;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A key as the texts of its parts, and those joined. */
public record Key(List<String> parts, String text) {

    public static Key of(@Nullable Object value) {
        return ofParts(KeyText.partsOf(value));
    }

    public static Key ofParts(List<String> parts) {
        String text = KeyText.join(parts);
        if (KeyText.isTooLong(text)) {
            throw new RoutingException("The key " + KeyText.quote(text) + " is over the limit of " + KeyText.MAX_BYTES
                    + " bytes. Use a shorter key, such as a digest of this one.");
        }
        return new Key(parts, text);
    }

    @Override
    public String toString() {
        return parts.stream().map(KeyText::quote).collect(Collectors.joining(" + "));
    }
}
