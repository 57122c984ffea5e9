package io.ringroute.internal.mongodb.request;

import com.mongodb.client.MongoDatabase;
import io.ringroute.internal.mongodb.proxy.Invocation;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.bson.Document;
import org.bson.codecs.configuration.CodecRegistry;
import org.jspecify.annotations.Nullable;

/** A database or collection as the application holds it, which can be opened on any shard. */
public final class Target {
    private final @Nullable String database;
    private final @Nullable String collection;
    private final Class<?> documentClass;
    private final CodecRegistry codecs;

    /** The calls that lead from the database to it, such as {@code getCollection} and {@code withReadConcern}. */
    private final List<Invocation> steps;

    /** The blocking driver's objects by shard, kept because a new object must look up all its codecs again. */
    private final Map<String, Opened> opened = new ConcurrentHashMap<>();

    /** Whether documents come as they are stored, although the application's client would decrypt them. */
    private final boolean verbatim;

    private volatile @Nullable Target verbatimTwin;

    private Target(
            boolean verbatim,
            @Nullable String database,
            @Nullable String collection,
            Class<?> documentClass,
            CodecRegistry codecs,
            List<Invocation> steps) {
        this.verbatim = verbatim;
        this.database = database;
        this.collection = collection;
        this.documentClass = documentClass;
        this.codecs = codecs;
        this.steps = steps;
    }

    static Target ofDatabase(@Nullable String name, CodecRegistry codecs) {
        return new Target(false, name, null, Document.class, codecs, List.of());
    }

    /** Null for the shard's own database. Any other database lives on the home shard's server. */
    public @Nullable String database() {
        return database;
    }

    /** Null for the database itself. */
    public @Nullable String collection() {
        return collection;
    }

    public Class<?> documentClass() {
        return documentClass;
    }

    public CodecRegistry codecs() {
        return codecs;
    }

    Target after(Invocation step) {
        List<Invocation> longer = new ArrayList<>(steps);
        longer.add(step);
        return new Target(
                verbatim,
                database,
                step.name().equals("getCollection") ? step.argument(String.class) : collection,
                step.argument(step.arguments().size() - 1) instanceof Class<?> type ? type : documentClass,
                codecs,
                longer);
    }

    /** Another collection of the same database, with the same settings. */
    public Target sibling(String name) {
        return new Target(
                verbatim,
                database,
                name,
                documentClass,
                codecs,
                steps.stream()
                        .map(step -> step.name().equals("getCollection") ? step.replacing(0, name) : step)
                        .toList());
    }

    boolean isVerbatim() {
        return verbatim;
    }

    public Target verbatim() {
        Target twin = verbatim ? this : verbatimTwin;
        if (twin == null) {
            twin = new Target(true, database, collection, documentClass, codecs, steps);
            verbatimTwin = twin;
        }
        return twin;
    }

    Target with(CodecRegistry changed) {
        return new Target(verbatim, database, collection, documentClass, changed, steps);
    }

    /** @param origin the shard's own database, which is another object once a shard has been removed and added again */
    private record Opened(MongoDatabase origin, Object value) {}

    /** The blocking driver's object for this target on a shard, whose database is asked for only once. */
    @SuppressWarnings("ReferenceEquality") // See Opened.
    Object openOnce(String shard, MongoDatabase origin, Function<String, MongoDatabase> shardDatabase) {
        Opened found = opened.get(shard);
        if (found == null || found.origin() != origin) {
            found = new Opened(origin, open(shardDatabase.apply(shard)));
            opened.put(shard, found);
        }
        return found.value();
    }

    /** Takes a database of either driver, and gives that driver's object. */
    public Object open(Object shardDatabase) {
        Object found = shardDatabase;
        for (Invocation step : steps) {
            found = step.applyTo(found);
        }
        return found;
    }
}
