package io.ringroute.internal.key;

import io.ringroute.RoutingException;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The key that an entity class declares. */
public record EntityKey(
        Class<?> entityType,
        List<KeyProperty> parts,
        @Nullable KeyProperty split,
        boolean scoped) {

    /** The parts and then the split key, in the order of {@link KeyDefinition#fields()}. */
    public List<KeyProperty> properties() {
        return split == null
                ? parts
                : Stream.concat(parts.stream(), Stream.of(split)).toList();
    }

    /** The key's value, or a list of the values of its parts. */
    public Object valueOf(Object entity) {
        return parts.size() == 1
                ? required(parts.get(0), entity)
                : parts.stream().map(part -> required(part, entity)).toList();
    }

    public RecordKey recordKeyOf(Object entity) {
        return new RecordKey(
                KeyText.of(valueOf(entity)), split == null ? null : KeyText.ofPart(required(split, entity)));
    }

    /** Describes the key in a store's terms, given how that store names each property. */
    public KeyDefinition definition(Function<KeyProperty, String> storedName) {
        Function<KeyProperty, KeyDefinition.Field> field =
                part -> new KeyDefinition.Field(storedName.apply(part), part.type());
        return new KeyDefinition(parts.stream().map(field).toList(), split == null ? null : field.apply(split));
    }

    public static RoutingException nullKey(String entity, String field) {
        return new RoutingException("Cannot store this " + entity + ": its key field '" + field
                + "' is null, so no shard owns it. Set the field before saving.");
    }

    private Object required(KeyProperty property, Object entity) {
        Object value = property.read(entity);
        if (value == null) {
            throw nullKey(entityType.getSimpleName(), property.path());
        }
        return value;
    }
}
