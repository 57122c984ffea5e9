package io.ringroute.internal.mongodb.plan.merge;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.mongodb.bson.BsonOrder;
import io.ringroute.internal.mongodb.bson.Paths;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonUndefined;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * A sort specification. A document's sort key is made as the server makes index keys: an array gives one candidate for
 * each element, paths through the same array stay with the same element, and the candidate that sorts first counts.
 */
public final class SortOrder implements Comparator<List<BsonValue>> {

    private static final Pattern POSITION = Pattern.compile("0|[1-9]\\d{0,8}");

    /** How far one path has been followed. With no segments left, {@code value} is the path's part of the key. */
    private record Cursor(BsonValue value, List<String> rest, boolean done) {}

    private final List<List<String>> paths = new ArrayList<>();
    private final List<Integer> directions = new ArrayList<>();

    public SortOrder(BsonDocument specification) {
        specification.forEach((path, direction) -> {
            if (path.startsWith("$") || !direction.isNumber()) {
                throw new RoutingException(
                        "The sort on " + KeyText.quote(path)
                                + " has no meaning across shards. Sort by stored fields, or add the partition key to the query.");
            }
            paths.add(Paths.segments(path));
            directions.add(direction.asNumber().doubleValue() < 0 ? -1 : 1);
        });
    }

    List<BsonValue> keyOf(BsonDocument document) {
        List<Cursor> cursors = new ArrayList<>(paths.size());
        paths.forEach(path -> cursors.add(new Cursor(document, path, false)));
        return best(cursors);
    }

    @Override
    public int compare(List<BsonValue> left, List<BsonValue> right) {
        for (int i = 0; i < left.size(); i++) {
            int order = BsonOrder.compare(left.get(i), right.get(i));
            if (order != 0) {
                return Integer.signum(order) * directions.get(i);
            }
        }
        return 0;
    }

    private List<BsonValue> best(List<Cursor> cursors) {
        cursors.replaceAll(SortOrder::advance);
        BsonArray array = null;
        List<BsonValue> key = new ArrayList<>(cursors.size());
        for (Cursor cursor : cursors) {
            array = array == null && !cursor.done() ? cursor.value().asArray() : array;
            key.add(cursor.value());
        }
        if (array == null) {
            return key;
        }
        // The server refuses to sort by two different arrays, so every unfinished cursor is at this one.
        List<BsonValue> best = null;
        for (int i = 0; i < Math.max(1, array.size()); i++) {
            List<Cursor> entered = new ArrayList<>(cursors.size());
            for (Cursor cursor : cursors) {
                entered.add(cursor.done() ? cursor : enter(cursor, i));
            }
            List<BsonValue> candidate = best(entered);
            best = best == null || compare(candidate, best) < 0 ? candidate : best;
        }
        return Objects.requireNonNull(best);
    }

    /** Follows a path to its end or to the first array. */
    private static Cursor advance(Cursor cursor) {
        if (cursor.done()) {
            return cursor;
        }
        BsonValue value = cursor.value();
        List<String> rest = cursor.rest();
        while (!rest.isEmpty()) {
            BsonValue next;
            if (value.isArray() && !POSITION.matcher(rest.get(0)).matches()) {
                break;
            } else if (value.isArray()) {
                next = atPosition(value.asArray(), rest.get(0));
            } else {
                next = value.isDocument() ? value.asDocument().get(rest.get(0)) : null;
            }
            if (next == null) {
                return finished(BsonNull.VALUE);
            }
            value = next;
            rest = rest.subList(1, rest.size());
        }
        return new Cursor(value, rest, !value.isArray());
    }

    private static Cursor enter(Cursor cursor, int index) {
        BsonArray array = cursor.value().asArray();
        if (index >= array.size()) {
            return finished(cursor.rest().isEmpty() ? new BsonUndefined() : BsonNull.VALUE);
        }
        BsonValue element = array.get(index);
        if (cursor.rest().isEmpty()) {
            return finished(element);
        }
        return element.isDocument() ? new Cursor(element, cursor.rest(), false) : finished(BsonNull.VALUE);
    }

    private static @Nullable BsonValue atPosition(BsonArray array, String position) {
        int index = Integer.parseInt(position);
        BsonValue element = index < array.size() ? array.get(index) : null;
        if (element != null && element.isArray()) {
            throw new RoutingException(
                    "A sort by a position in nested arrays cannot be merged across shards. Add the partition key to the query.");
        }
        return element;
    }

    private static Cursor finished(BsonValue value) {
        return new Cursor(value, List.of(), true);
    }
}
