package io.ringroute.internal.key;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import java.util.List;
import java.util.function.BiFunction;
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

    /**
     * Gives each part that is unset its value in the scope's key, unless scopes do not limit the entity.
     *
     * @param inPlace whether the entity must be changed even if its field is final
     * @param stored turns a part's value into what its property holds, or into null to leave it unset
     * @return the entity, or a copy if it is immutable
     */
    public Object fill(
            Object entity, Key scope, boolean inPlace, BiFunction<KeyProperty, Object, @Nullable Object> stored) {
        Object filled = entity;
        for (int i = 0; scoped && i < parts.size(); i++) {
            KeyProperty part = parts.get(i);
            if (!part.isUnset(filled)) {
                continue;
            }
            Object value = scope.parts().size() == parts.size()
                    ? part.parse(scope.parts().get(i))
                    : null;
            if (value == null) {
                throw new ScopeViolationException("The scope's key " + scope + " cannot address "
                        + entityType.getSimpleName() + ", whose key is " + definition(KeyProperty::path)
                        + ". Use a scope with such a key, or exempt the entity with @PartitionKey(scoped = false).");
            }
            Object own = stored.apply(part, value);
            if (own != null) {
                filled = PropertyWriter.with(filled, List.of(part.attribute().split("\\.", -1)), own, inPlace);
            }
        }
        return filled;
    }

    /** Whether the entity lacks its id, which is part of its key, and has every other part. */
    public boolean awaitsId(Object entity, @Nullable String idPath) {
        boolean awaits = false;
        for (KeyProperty property : properties()) {
            boolean isId = property.path().equals(idPath);
            if (isId != (property.read(entity) == null)) {
                return false;
            }
            awaits |= isId;
        }
        return awaits;
    }

    /** Describes the key in a store's terms, given how that store names each property. */
    public KeyDefinition definition(Function<KeyProperty, String> storedName) {
        Function<KeyProperty, KeyDefinition.Field> field =
                part -> new KeyDefinition.Field(storedName.apply(part), part.type());
        return new KeyDefinition(parts.stream().map(field).toList(), split == null ? null : field.apply(split));
    }

    public static RoutingException nullKey(String entity, String field) {
        return new RoutingException("Cannot store this " + entity + ": its key field '" + field
                + "' is null, so no shard owns it. Set the field before saving, or save it in its key's scope.");
    }

    private Object required(KeyProperty property, Object entity) {
        Object value = property.read(entity);
        if (value == null) {
            throw nullKey(entityType.getSimpleName(), property.attribute());
        }
        return value;
    }
}
