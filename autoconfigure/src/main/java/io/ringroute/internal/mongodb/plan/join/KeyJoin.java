package io.ringroute.internal.mongodb.plan.join;

import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.key.KeyField;
import io.ringroute.internal.mongodb.plan.Planning;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;

/** A {@code $lookup} into a collection, which may be a join on that collection's key. */
public record KeyJoin(CollectionKey joined, BsonDocument lookup, boolean collated) {

    /** Whether each document's matches must be on that document's own shard. */
    boolean isColocated(CollectionKey source, Planning planning) {
        if (collated || !source.isPartitioned() || source.parts() != joined.parts()) {
            return false;
        }
        boolean mayBeSplit =
                source.fields().size() > source.parts() || joined.fields().size() > joined.parts();
        return (!mayBeSplit || !planning.topology().placement().hasSplits())
                && IntStream.range(0, source.parts()).allMatch(slot -> {
                    KeyField local = source.fields().get(slot);
                    return local.type() == joined.fields().get(slot).type()
                            && localPaths(slot).contains(local.path());
                });
    }

    /** Whether the entering document's fields decide the key of all its matches. */
    public boolean fixesKey() {
        return !collated
                && joined.isPartitioned()
                && IntStream.range(0, joined.parts())
                        .noneMatch(slot -> localPaths(slot).isEmpty());
    }

    /** The paths in the entering document whose value a match must have in this slot of its key. */
    public Set<String> localPaths(int slot) {
        String foreign = joined.fields().get(slot).path();
        Set<String> paths = new LinkedHashSet<>();
        if (lookup.isString("localField") && new BsonString(foreign).equals(lookup.get("foreignField"))) {
            paths.add(lookup.getString("localField").getValue());
        }
        BsonValue condition =
                Stage.leadingFilter(Stage.listOf(lookup.get("pipeline"))).get("$expr");
        lookup.getDocument("let", new BsonDocument()).forEach((variable, value) -> {
            if (condition != null
                    && value instanceof BsonString path
                    && path.getValue().matches("\\$[^$].*")
                    && requires(condition, Set.of(new BsonString("$$" + variable), new BsonString("$" + foreign)))) {
                paths.add(path.getValue().substring(1));
            }
        });
        return paths;
    }

    private static boolean requires(BsonValue expression, Set<BsonValue> equal) {
        if (!expression.isDocument()) {
            return false;
        }
        BsonDocument operator = expression.asDocument();
        return (operator.isArray("$eq") && Set.copyOf(operator.getArray("$eq")).equals(equal))
                || (operator.isArray("$and")
                        && operator.getArray("$and").stream().anyMatch(clause -> requires(clause, equal)));
    }
}
