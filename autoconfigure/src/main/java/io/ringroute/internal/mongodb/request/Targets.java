package io.ringroute.internal.mongodb.request;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.shard.MongoShards.Purpose;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.bson.codecs.configuration.CodecRegistry;
import org.jspecify.annotations.Nullable;

/** Makes and caches targets, because Spring Data asks for its collection anew at each call. */
public final class Targets {
    /** Bounds the cache, since an application may make up names without end, such as a collection for each day. */
    private static final int LIMIT = 4096;

    /** The driver takes codec registries for equal if their providers have the same classes, so they go by identity. */
    private record Derivation(Target from, Invocation step) {
        @Override
        @SuppressWarnings("ReferenceEquality") // See above.
        public boolean equals(@Nullable Object other) {
            return other instanceof Derivation that
                    && from.equals(that.from)
                    && step.equals(that.step)
                    && step.argument(CodecRegistry.class) == that.step.argument(CodecRegistry.class);
        }

        @Override
        public int hashCode() {
            return 31 * from.hashCode() + step.hashCode();
        }
    }

    private final MongoShards shards;
    private final Supplier<String> home;
    private final Target ownDatabase;
    private final Map<Derivation, Target> derived = new ConcurrentHashMap<>();

    public Targets(MongoShards shards, Supplier<String> home) {
        this.shards = shards;
        this.home = home;
        ownDatabase = Target.ofDatabase(null, shards.any().getCodecRegistry());
    }

    /** A database by name: the shards' own under the home shard's name for it, or another on the home shard's server. */
    public Target database(@Nullable String name) {
        return name == null || name.equals(shards.database(home.get()).getName())
                ? ownDatabase
                : Target.ofDatabase(name, ownDatabase.codecs());
    }

    public Target after(Target from, Invocation step) {
        if (from.database() != null) {
            return derive(from, step);
        }
        Derivation derivation = new Derivation(from, step);
        Target known = derived.get(derivation);
        if (known == null) {
            if (derived.size() >= LIMIT) {
                derived.clear();
            }
            known = derive(from, step);
            derived.put(derivation, known);
        }
        return known;
    }

    private Target derive(Target from, Invocation step) {
        Target next = from.after(step);
        if (!step.name().equals("withCodecRegistry")) {
            return next;
        }
        // The driver adds its UUID representation to the codecs that it is given.
        Object sample = sample(next);
        return next.with(
                sample instanceof MongoCollection<?> collection
                        ? collection.getCodecRegistry()
                        : ((MongoDatabase) sample).getCodecRegistry());
    }

    /** The blocking driver's database or collection on one shard. */
    public Object open(String shard, Target target) {
        return target.openOnce(shard, shards.database(shard), name -> shardDatabase(name, target));
    }

    /** The blocking driver's database that the target is in, with none of the target's settings. */
    public MongoDatabase shardDatabase(String shard, Target target) {
        Purpose client = target.isVerbatim() ? Purpose.VERBATIM : Purpose.APPLICATION;
        return target.database() == null
                ? shards.database(shard, client)
                : shards.factory(shard, client).getMongoDatabase(target.database());
    }

    /** The home shard's real object, for its settings. Making it opens no connection. */
    public Object sample(Target target) {
        return open(home.get(), target);
    }

    /** The driver refuses a session for a write that is not acknowledged. */
    public boolean isAcknowledged(String shard, Target target) {
        Object opened = open(shard, target);
        return (opened instanceof MongoCollection<?> collection
                        ? collection.getWriteConcern()
                        : ((MongoDatabase) opened).getWriteConcern())
                .isAcknowledged();
    }
}
