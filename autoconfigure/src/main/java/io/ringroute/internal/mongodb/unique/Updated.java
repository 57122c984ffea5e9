package io.ringroute.internal.mongodb.unique;

import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Works out what an update's operators make of the indexed fields of a document, before the update is sent. */
public record Updated(BsonDocument update, List<MongoIndex> indexes) {

    /** Whether the update may change a value of the index. */
    public static boolean touches(BsonDocument update, MongoIndex index) {
        return update.entrySet().stream()
                .filter(operator -> operator.getValue().isDocument())
                .flatMap(operator -> operator.getValue().asDocument().entrySet().stream()
                        .map(operand -> isTouched(index, operand.getKey())
                                || (operator.getKey().equals("$rename")
                                        && operand.getValue().isString()
                                        && isTouched(
                                                index,
                                                operand.getValue().asString().getValue()))))
                .anyMatch(touched -> touched);
    }

    private static boolean isTouched(MongoIndex index, String path) {
        String plain = path.replaceAll("\\.(\\d+|\\$[^.]*)(?=\\.|$)", "");
        return index.watched().anyMatch(watched -> Paths.overlap(watched, plain));
    }

    /** What an upsert's filter gives a new document. */
    public static BsonDocument seed(BsonDocument filter) {
        BsonDocument seed = new BsonDocument();
        Filters.fields(filter).forEach(path -> {
            BsonValue equal = Filters.equality(filter, path);
            BsonValue listed = filter.get(path) instanceof BsonDocument in ? in.get("$in", in.get("$all")) : null;
            BsonValue value = listed instanceof BsonArray one && one.size() == 1 ? one.get(0) : equal;
            if (value != null && !value.isRegularExpression()) {
                change(seed, Paths.segments(path), old -> value);
            }
        });
        return seed;
    }

    /** The result may keep elements of arrays that the update removes, which adds no value that is new. */
    public BsonDocument apply(BsonDocument before, boolean isNew) {
        BsonDocument after = new BsonDocument();
        before.forEach((name, value) -> after.put(name, copyOf(value)));
        update.forEach((operator, operands) -> {
            if (operands.isDocument() && (isNew || !operator.equals("$setOnInsert"))) {
                operands.asDocument().forEach((path, operand) -> {
                    BsonDocument alone = new BsonDocument(operator, new BsonDocument(path, operand));
                    for (MongoIndex index : indexes) {
                        // An element that the filter picks is taken to be added, which is right for a plain index.
                        boolean isPlain =
                                index.paths().size() == 1 && index.filter().isEmpty();
                        if (touches(alone, index)
                                && !isPlain
                                && (path.contains("$") || operator.matches("\\$(pull|pop).*"))) {
                            throw refusal(index, operator + " of '" + path + "'");
                        }
                    }
                    indexes.stream()
                            .filter(index -> touches(alone, index))
                            .findFirst()
                            .ifPresent(index -> change(
                                    after, Paths.segments(path), old -> applied(index, operator, path, old, operand)));
                });
            }
        });
        return after;
    }

    private static @Nullable BsonValue applied(
            MongoIndex index, String operator, String path, @Nullable BsonValue old, BsonValue operand) {
        boolean isPicked = path.contains("$");
        if (operator.equals("$set") || operator.equals("$setOnInsert")) {
            return copyOf(operand);
        } else if (operator.equals("$unset")) {
            return null;
        } else if (operator.matches("\\$(pull|pop).*") && !isPicked) {
            return old;
        } else if (operator.equals("$push") || operator.equals("$addToSet")) {
            List<BsonValue> elements = new ArrayList<>(old instanceof BsonArray array ? array : List.of());
            boolean each = operand instanceof BsonDocument modifiers && modifiers.get("$each") instanceof BsonArray;
            elements.addAll(each ? operand.asDocument().getArray("$each") : List.of(operand));
            if (!each || !operand.asDocument().containsKey("$slice")) {
                return new BsonArray(elements);
            }
        } else if (operator.equals("$inc") && !isPicked && isWhole(operand) && (old == null || isWhole(old))) {
            return new BsonInt64((old == null ? 0 : old.asNumber().longValue())
                    + operand.asNumber().longValue());
        }
        throw refusal(index, operator + " of '" + path + "'");
    }

    private static boolean isWhole(BsonValue value) {
        return value instanceof BsonInt32 || value instanceof BsonInt64;
    }

    /** Replaces the value at a path. Null stands for a missing one. */
    private static void change(BsonValue holder, List<String> path, UnaryOperator<@Nullable BsonValue> change) {
        String name = path.get(0);
        UnaryOperator<@Nullable BsonValue> step = path.size() == 1
                ? change
                : old -> {
                    BsonValue inner = old == null ? new BsonDocument() : old;
                    change(inner, path.subList(1, path.size()), change);
                    return old == null && inner.asDocument().isEmpty() ? null : inner;
                };
        if (holder instanceof BsonDocument document) {
            document.compute(name, (same, old) -> step.apply(old));
        } else if (holder instanceof BsonArray array && name.matches("\\d{1,9}|\\$.*")) {
            int position = name.startsWith("$") ? array.size() : Math.min(Integer.parseInt(name), array.size());
            BsonValue changed = step.apply(position < array.size() ? array.remove(position) : null);
            array.add(position, changed == null ? BsonNull.VALUE : changed);
        }
    }

    /** A copy that can be changed, which a raw document's clone cannot. */
    private static BsonValue copyOf(BsonValue value) {
        if (value.isArray()) {
            return new BsonArray(value.asArray().stream().map(Updated::copyOf).toList());
        } else if (!value.isDocument()) {
            return value;
        }
        BsonDocument copy = new BsonDocument();
        for (Map.Entry<String, BsonValue> field : value.asDocument().entrySet()) {
            copy.put(field.getKey(), copyOf(field.getValue()));
        }
        return copy;
    }

    public static RoutingException refusal(MongoIndex index, String what) {
        return new RoutingException("With ringroute.unique=global, " + what + " cannot change (" + index.fields()
                + ") of "
                + index.dataset().label() + ", because the new value must be known before it is written. Use $set, or"
                + " save the whole document.");
    }
}
