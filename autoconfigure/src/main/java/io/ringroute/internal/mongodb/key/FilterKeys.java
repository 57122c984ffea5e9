package io.ringroute.internal.mongodb.key;

import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.mongodb.bson.BsonOrder;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Paths;
import io.ringroute.internal.routing.Call;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Reads what a filter says about the key. Whatever it does not understand says nothing. */
public final class FilterKeys {

    private final CollectionKey key;
    private final boolean collated;

    private FilterKeys(CollectionKey key, boolean collated) {
        this.key = key;
        this.collated = collated;
    }

    /** The keys that the filter can match. If it is collated, different strings may be equal, so a string says nothing. */
    public static KeyFilter of(BsonDocument filter, CollectionKey key, boolean collated) {
        return key.isPartitioned() ? new FilterKeys(key, collated).read(filter) : KeyFilter.ANY;
    }

    public static Call.Shape shapeOf(BsonDocument filter) {
        Call.Shape shape = new Call.Shape(new TreeSet<>(), new TreeSet<>());
        Filters.fields(filter)
                .forEach(field -> (Filters.equality(filter, field) != null ? shape.fixed() : shape.other()).add(field));
        return shape;
    }

    private KeyFilter read(BsonDocument filter) {
        KeyFilter all = KeyFilter.ANY;
        for (Map.Entry<String, BsonValue> entry : filter.entrySet()) {
            String name = entry.getKey();
            if (name.equals("$and")) {
                for (BsonDocument clause : Filters.clauses(entry.getValue())) {
                    all = all.and(read(clause));
                }
            } else if (name.equals("$or")) {
                List<BsonDocument> clauses = Filters.clauses(entry.getValue());
                all = clauses.isEmpty()
                        ? all
                        : all.and(
                                KeyFilter.anyOf(clauses.stream().map(this::read).toList()));
            } else {
                for (int slot = 0; slot < key.fields().size(); slot++) {
                    if (Paths.covers(name, key.fields().get(slot).path())) {
                        all = all.and(condition(slot, name, entry.getValue()));
                    }
                }
            }
        }
        return all;
    }

    private KeyFilter condition(int slot, String name, BsonValue condition) {
        if (!Filters.isOperator(condition)) {
            return equalTo(slot, name, condition);
        }
        KeyFilter all = KeyFilter.ANY;
        for (Map.Entry<String, BsonValue> entry : condition.asDocument().entrySet()) {
            BsonValue operand = entry.getValue();
            all = all.and(
                    switch (entry.getKey()) {
                        case "$eq" -> equalTo(slot, name, operand);
                        case "$in" -> operand.isArray() ? oneOf(slot, name, operand.asArray()) : KeyFilter.ANY;
                        case "$gt", "$gte", "$lt", "$lte" -> bound(slot, name, entry.getKey(), operand);
                        default -> KeyFilter.ANY;
                    });
        }
        return all;
    }

    private KeyFilter oneOf(int slot, String name, List<BsonValue> operands) {
        Set<String> texts = new HashSet<>();
        for (BsonValue operand : operands) {
            String text = textAt(slot, name, operand);
            if (text == null) {
                return KeyFilter.ANY;
            }
            texts.add(text);
        }
        return KeyFilter.in(slot, texts);
    }

    private KeyFilter equalTo(int slot, String name, BsonValue operand) {
        String text = textAt(slot, name, operand);
        return text == null ? KeyFilter.ANY : KeyFilter.equalTo(slot, text);
    }

    private @Nullable String textAt(int slot, String name, BsonValue operand) {
        KeyField field = key.fields().get(slot);
        BsonValue value = Paths.descend(operand, name, field.path());
        if (value != null) {
            field.refuseOtherFormOfUuid(value);
        }
        return textOf(field, value);
    }

    private KeyFilter bound(int slot, String name, String operator, BsonValue operand) {
        KeyField field = key.fields().get(slot);
        boolean orderedLikeItsText = switch (field.type()) {
            case INTEGER -> BsonOrder.isNumber(operand);
            case STRING, OBJECT_ID -> operand.isString() || operand.isObjectId();
            case DATE, YEAR_MONTH -> operand.isDateTime();
            default -> false;
        };
        String text = slot == 0 && orderedLikeItsText && name.equals(field.path()) ? textOf(field, operand) : null;
        if (text == null) {
            return KeyFilter.ANY;
        }
        // One zone's midnight comes before another's, so a day may be stored below a bound that names the same day.
        boolean storedBelow = operand.isDateTime()
                && field.forms(text).stream()
                        .anyMatch(form -> form.isDateTime() && BsonOrder.compare(form, operand) < 0);
        return KeyFilter.within(
                operator.startsWith("$gt")
                        ? new KeyFilter.Bounds(field.type(), text, null, true)
                        : new KeyFilter.Bounds(field.type(), null, text, operator.equals("$lte") || storedBelow));
    }

    private @Nullable String textOf(KeyField field, @Nullable BsonValue value) {
        return value != null && collated && (value.isString() || value.isSymbol()) ? null : field.text(value);
    }
}
