package io.ringroute.internal.mongodb;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoDatabase;
import java.util.ArrayList;
import java.util.List;
import org.bson.codecs.configuration.CodecRegistry;
import org.jspecify.annotations.Nullable;

/**
 * A database or collection as the application holds it, which can be opened on any shard.
 *
 * @param database null for the shard's own; any other lives on the home shard's server
 * @param collection null for the database itself
 * @param steps the calls that lead from the database to it, such as {@code getCollection} and {@code withReadConcern}
 */
record Target(
        @Nullable String database,
        @Nullable String collection,
        Class<?> documentClass,
        CodecRegistry codecs,
        List<Invocation> steps) {

    Target after(Invocation step) {
        List<Invocation> longer = new ArrayList<>(steps);
        longer.add(step);
        return new Target(
                database,
                step.name().equals("getCollection") ? step.argument(String.class) : collection,
                step.argument(step.arguments().size() - 1) instanceof Class<?> type ? type : documentClass,
                codecs,
                longer);
    }

    /** Another collection of the same database, with the same settings. */
    Target sibling(String name) {
        return new Target(
                database,
                name,
                documentClass,
                codecs,
                steps.stream()
                        .map(step -> step.name().equals("getCollection") ? step.replacing(0, name) : step)
                        .toList());
    }

    Target with(CodecRegistry changed) {
        return new Target(database, collection, documentClass, changed, steps);
    }

    /** The driver refuses a session for a write that is not acknowledged. */
    boolean isAcknowledged(MongoDatabase shardDatabase) {
        WriteConcern concern = shardDatabase.getWriteConcern();
        for (Invocation step : steps) {
            concern = step.argument(0) instanceof WriteConcern given ? given : concern;
        }
        return concern.isAcknowledged();
    }

    /** Takes a database of either driver, and gives that driver's object. */
    Object open(Object shardDatabase) {
        Object opened = shardDatabase;
        for (Invocation step : steps) {
            opened = step.applyTo(opened);
        }
        return opened;
    }
}
