package io.ringroute.internal.mongodb.catalog;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.key.KeyField;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.Secrets;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.Document;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.data.mongodb.core.convert.QueryMapper;
import org.springframework.data.mongodb.core.mapping.MongoPersistentEntity;

/** Asks Spring Data where and in what form it stores an entity's key. */
final class EntityMapping {

    private final MongoPersistentEntity<?> entity;
    private final QueryMapper mapper;
    private final MongoShards shards;

    EntityMapping(MongoPersistentEntity<?> entity, MongoConverter converter, MongoShards shards) {
        this.entity = entity;
        this.mapper = new QueryMapper(converter);
        this.shards = shards;
    }

    CollectionKey describe(EntityKey key) {
        KeyDefinition definition = key.definition(
                property -> mapped(property, null).keySet().iterator().next());
        List<KeyField> fields = IntStream.range(0, key.properties().size())
                .mapToObj(slot ->
                        field(key.properties().get(slot), definition.fields().get(slot)))
                .toList();
        return new CollectionKey(
                new Dataset(
                        Store.MONGODB,
                        entity.getCollection(),
                        entity.getType().getSimpleName(),
                        definition,
                        key.scoped()),
                fields);
    }

    private KeyField field(KeyProperty property, KeyDefinition.Field stored) {
        List<String> constants = property.type() != KeyType.ENUM
                ? List.of()
                : Stream.of(property.javaType().getEnumConstants())
                        .map(KeyText::ofPart)
                        .toList();
        List<String> samples = switch (property.type()) {
            case ENUM -> constants;
            case INTEGER -> List.of("42");
            case UUID -> List.of("01020304-0506-0708-090a-0b0c0d0e0f10");
            case DATE -> List.of("2020-02-03");
            case YEAR_MONTH -> List.of("2020-02");
            case STRING, OBJECT_ID, UNTYPED -> List.of("0102030405060708090a0b0c");
        };
        try {
            // Mapping a value costs microseconds, and a scope does it on every call. Most keys need none of it.
            boolean plainString = property.type() == KeyType.STRING
                    && new BsonString(samples.get(0)).equals(stored(property, samples.get(0)))
                    && new BsonString("Aa").equals(stored(property, "Aa"));
            KeyField field = new KeyField(
                    stored,
                    shards.uuids(),
                    plainString ? BsonString::new : text -> storedIfPossible(property, text),
                    constants);
            if (samples.stream().allMatch(sample -> sample.equals(field.text(stored(property, sample))))) {
                return field;
            }
        } catch (RuntimeException notStorable) {
            throw unreadable(property, notStorable);
        }
        throw unreadable(property, null);
    }

    /** Null if the key's type cannot hold the text. A scope's key may be a UUID where this collection has ObjectIds. */
    private @Nullable BsonValue storedIfPossible(KeyProperty property, String text) {
        try {
            return stored(property, text);
        } catch (RuntimeException notConvertible) {
            return null;
        }
    }

    private @Nullable BsonValue stored(KeyProperty property, String text) {
        Object value = property.parse(text);
        return value == null
                ? null
                : BsonValues.of(
                        mapped(property, value).values().iterator().next(),
                        shards.any().getCodecRegistry());
    }

    private Document mapped(KeyProperty property, @Nullable Object value) {
        Document mapped = mapper.getMappedObject(new Document(property.path(), value), entity);
        mapped.remove("_class");
        return mapped;
    }

    private SetupException unreadable(KeyProperty property, @Nullable RuntimeException cause) {
        return new SetupException(
                "The key '" + property.path() + "' of " + entity.getType().getName()
                        + " is not stored in a form that gives its text."
                        + (cause == null ? "" : " " + Secrets.describe(cause)),
                property.type() == KeyType.UUID
                        ? "Set spring.mongodb.representation.uuid, and use no converter that changes the value."
                        : "Store it as it is, or through a converter to its plain text.",
                cause);
    }
}
