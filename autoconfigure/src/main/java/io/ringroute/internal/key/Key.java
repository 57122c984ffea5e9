package io.ringroute.internal.key;

import io.ringroute.RoutingException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A key as the texts of its parts, and those joined. */
public final class Key {
    private final String text;

    /** Null for one part, so that the usual key is a single object. */
    private final @Nullable List<String> severalParts;

    private Key(String text, @Nullable List<String> severalParts) {
        if (KeyText.isTooLong(text)) {
            throw new RoutingException("The key " + KeyText.quote(text) + " is over the limit of " + KeyText.MAX_BYTES
                    + " bytes. Use a shorter key, such as a digest of this one.");
        }
        this.text = text;
        this.severalParts = severalParts;
    }

    public static Key of(@Nullable Object value) {
        return value instanceof String || value instanceof Number
                ? new Key(KeyText.ofPart(value), null)
                : ofParts(KeyText.partsOf(value));
    }

    public static Key ofParts(List<String> parts) {
        return new Key(KeyText.join(parts), parts.size() == 1 ? null : parts);
    }

    public String text() {
        return text;
    }

    public List<String> parts() {
        return severalParts == null ? List.of(text) : severalParts;
    }

    public boolean isComposite() {
        return severalParts != null;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Key key && text.equals(key.text) && Objects.equals(severalParts, key.severalParts);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    @Override
    public String toString() {
        return parts().stream().map(KeyText::quote).collect(Collectors.joining(" + "));
    }
}
