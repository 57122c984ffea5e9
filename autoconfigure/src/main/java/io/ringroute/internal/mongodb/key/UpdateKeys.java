package io.ringroute.internal.mongodb.key;

import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Paths;
import io.ringroute.internal.mongodb.bson.Projection;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.routing.LoadedKeys;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.codecs.configuration.CodecRegistry;

/**
 * The values that an update puts in the key's fields, by slot. An update that would put anything there but a constant
 * is refused.
 *
 * @param onInsert those that only an upsert's new document gets
 */
public record UpdateKeys(Map<Integer, BsonValue> always, Map<Integer, BsonValue> onInsert) {

    static UpdateKeys none() {
        return new UpdateKeys(new HashMap<>(), new HashMap<>());
    }

    public static UpdateKeys ofReplacement(Object document, CollectionKey key, CodecRegistry codecs) {
        UpdateKeys found = none();
        for (int slot = 0; slot < key.fields().size(); slot++) {
            List<String> path = key.fields().get(slot).segments();
            BsonValue value = BsonValues.at(document, path, codecs);
            // A replacement without an id keeps the one it replaces.
            if (value != null || !path.get(0).equals(Filters.ID)) {
                found.always.put(slot, Objects.requireNonNullElse(value, BsonNull.VALUE));
            }
        }
        return found;
    }

    public static UpdateKeys ofOperators(BsonDocument update, CollectionKey key) {
        UpdateKeys found = none();
        update.forEach((operator, operands) -> {
            if (operands.isDocument()) {
                operands.asDocument().forEach((path, operand) -> {
                    if (operator.equals("$set") || operator.equals("$setOnInsert")) {
                        assign(key, path, operand, operator.equals("$set") ? found.always : found.onInsert);
                    } else if (touches(key, path)
                            || (operator.equals("$rename")
                                    && operand.isString()
                                    && touches(key, operand.asString().getValue()))) {
                        throw LoadedKeys.keyChanged(key.label());
                    }
                });
            }
        });
        return found;
    }

    public static UpdateKeys ofPipeline(List<Stage> stages, CollectionKey key) {
        UpdateKeys found = none();
        for (Stage stage : stages) {
            if ((stage.is("$set") || stage.is("$addFields")) && stage.body().isDocument()) {
                Projection.flatten(stage.body().asDocument()).forEach((path, expression) -> {
                    if (touches(key, path) && !expression.equals(new BsonString("$" + path))) {
                        assign(key, path, constant(expression, key), found.always);
                    }
                });
            } else if (!key.fields().stream().allMatch(field -> stage.keeps(field.path()))) {
                throw new RoutingException(
                        "The stage " + stage.name() + " of this update may change the partition key of " + key.label()
                                + ". Use $set and $unset on the other fields.");
            }
        }
        return found;
    }

    private static BsonValue constant(BsonValue expression, CollectionKey key) {
        if (expression.isDocument() && expression.asDocument().containsKey("$literal")) {
            return expression.asDocument().get("$literal");
        } else if (expression.isDocument()
                || expression.isArray()
                || (expression.isString() && expression.asString().getValue().startsWith("$"))) {
            throw LoadedKeys.keyChanged(key.label());
        }
        return expression;
    }

    private static void assign(CollectionKey key, String path, BsonValue value, Map<Integer, BsonValue> into) {
        for (int slot = 0; slot < key.fields().size(); slot++) {
            String field = key.fields().get(slot).path();
            if (Paths.covers(path, field)) {
                into.put(slot, Objects.requireNonNullElse(Paths.descend(value, path, field), BsonNull.VALUE));
            } else if (Paths.covers(field, path)) {
                throw LoadedKeys.keyChanged(key.label());
            }
        }
    }

    private static boolean touches(CollectionKey key, String path) {
        return key.fields().stream().anyMatch(field -> Paths.overlap(field.path(), path));
    }
}
