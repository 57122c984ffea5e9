package io.ringroute.internal.mongodb.key;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Router;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.UuidRepresentation;
import org.bson.codecs.configuration.CodecRegistry;
import org.jspecify.annotations.Nullable;

/**
 * A collection and its key.
 *
 * @param fields the key's parts and then the split key, where a field's index is its slot; none if the collection lives on the home shard
 */
public record CollectionKey(Dataset dataset, List<KeyField> fields) {

    public static CollectionKey none(String collection, String label) {
        return new CollectionKey(new Dataset(Store.MONGODB, collection, label, null, false), List.of());
    }

    public static CollectionKey unmapped(
            String collection, KeyDefinition key, boolean scoped, UuidRepresentation uuids) {
        return new CollectionKey(
                new Dataset(Store.MONGODB, collection, collection, key, scoped),
                key.fields().stream()
                        .map(field -> new KeyField(field, uuids, null, List.of()))
                        .toList());
    }

    public boolean isPartitioned() {
        return !fields.isEmpty();
    }

    /** The name that messages use: the entity's, or else the collection's. */
    public String label() {
        return dataset.label();
    }

    public List<String> paths() {
        return fields.stream().map(KeyField::path).toList();
    }

    /** The number of fields without the split key. */
    public int parts() {
        return dataset.key() == null ? 0 : dataset.key().parts().size();
    }

    /** Null if a field of the key is missing, or holds what no call could have stored. */
    public @Nullable RecordKey findKey(Object document, CodecRegistry codecs) {
        return findKey(slot -> BsonValues.at(document, fields.get(slot).segments(), codecs));
    }

    public @Nullable RecordKey findKey(IntFunction<@Nullable BsonValue> values) {
        if (fields.size() == 1) {
            String text = fields.get(0).text(values.apply(0));
            return text == null ? null : new RecordKey(text, null);
        }
        List<String> texts = new ArrayList<>(fields.size());
        for (int slot = 0; slot < fields.size(); slot++) {
            String text = fields.get(slot).text(values.apply(slot));
            if (text == null || (slot < parts() && parts() > 1 && text.indexOf(KeyText.SEPARATOR) >= 0)) {
                return null;
            }
            texts.add(text);
        }
        return new RecordKey(String.join(String.valueOf(KeyText.SEPARATOR), texts.subList(0, parts())), splitOf(texts));
    }

    public RecordKey requireKey(Object document, CodecRegistry codecs) {
        return requireKey(slot -> BsonValues.at(document, fields.get(slot).segments(), codecs));
    }

    /** The key of a record that is about to be stored, given its value in each slot. */
    public RecordKey requireKey(IntFunction<@Nullable BsonValue> values) {
        if (fields.size() == 1) {
            return new RecordKey(requireText(0, values.apply(0)), null);
        }
        List<String> texts = new ArrayList<>(fields.size());
        for (int slot = 0; slot < fields.size(); slot++) {
            texts.add(requireText(slot, values.apply(slot)));
        }
        return new RecordKey(KeyText.join(texts.subList(0, parts())), splitOf(texts));
    }

    public String requireText(int slot, @Nullable BsonValue value) {
        KeyField field = fields.get(slot);
        if (value == null || value.isNull()) {
            throw EntityKey.nullKey(dataset.label(), field.path());
        }
        String text = field.text(value);
        if (text == null) {
            throw new RoutingException("Cannot store this " + dataset.label() + ": its key field '" + field.path()
                    + "' holds a " + value.getBsonType() + " that is not a key of type " + field.type() + ". "
                    + KeyType.SUPPORTED);
        }
        return text;
    }

    /** Limits a filter to one key. */
    public BsonDocument limitToTenant(BsonDocument filter, Key key, boolean collated) {
        BsonDocument limited = filter;
        for (int slot = 0; slot < parts(); slot++) {
            KeyField field = fields.get(slot);
            String text = key.parts().get(slot);
            BsonValue given = Filters.equality(filter, field.path());
            boolean alreadyGiven = text.equals(field.text(given));
            if (alreadyGiven && !collated) {
                continue;
            }
            List<BsonValue> forms = field.forms(text);
            if (forms.isEmpty() || !text.equals(field.text(forms.get(0)))) {
                throw Router.cannotAddress(key, dataset);
            }
            BsonDocument condition = field.condition(alreadyGiven && given != null ? List.of(given) : forms, collated);
            // The server refuses an upsert whose filter has two equalities on one path.
            if (alreadyGiven && condition.isDocument(field.path())) {
                condition.getDocument(field.path()).remove("$eq");
            } else if (alreadyGiven) {
                continue;
            }
            limited = Filters.and(limited, condition);
        }
        return limited;
    }

    private @Nullable String splitOf(List<String> texts) {
        return texts.size() > parts() ? texts.get(parts()) : null;
    }
}
