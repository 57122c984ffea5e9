package io.ringroute.internal.mongodb;

import io.ringroute.internal.mongodb.bson.Stage;
import java.util.Set;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;

/** A {@code $lookup} between two collections, which may join only documents that have the same key. */
record KeyJoin(CollectionKey source, CollectionKey joined, BsonDocument lookup, boolean collated) {

    /** Whether each document's matches must be on that document's own shard. */
    boolean isColocated(Planning planning) {
        if (collated || !source.isPartitioned() || source.parts() != joined.parts()) {
            return false;
        }
        boolean mayBeSplit =
                source.fields().size() > source.parts() || joined.fields().size() > joined.parts();
        return (!mayBeSplit || !planning.routing.router().topology().placement().hasSplits())
                && IntStream.range(0, source.parts())
                        .allMatch(slot -> equates(
                                source.fields().get(slot), joined.fields().get(slot)));
    }

    private boolean equates(KeyField local, KeyField foreign) {
        if (local.type() != foreign.type()) {
            return false;
        }
        if (new BsonString(local.path()).equals(lookup.get("localField"))
                && new BsonString(foreign.path()).equals(lookup.get("foreignField"))) {
            return true;
        }
        BsonValue condition =
                Joins.leadingFilter(Stage.listOf(lookup.get("pipeline"))).get("$expr");
        return condition != null
                && lookup.getDocument("let", new BsonDocument()).entrySet().stream()
                        .filter(variable -> variable.getValue().equals(new BsonString("$" + local.path())))
                        .anyMatch(variable -> requires(
                                condition,
                                Set.of(
                                        new BsonString("$$" + variable.getKey()),
                                        new BsonString("$" + foreign.path()))));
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
