package io.ringroute.internal.unique;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.rebalance.store.Membership;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A store's side of {@link Claims}. Nothing here runs in the application's transaction. */
public interface ClaimStore<I extends ClaimStore.Index> {

    /** A unique index that two shards could each satisfy with the same value. */
    interface Index {

        /** The same on every instance, and another once the definition changes. */
        String id();

        String name();

        Dataset dataset();

        /** Its columns or fields, for messages. */
        String fields();

        default String show(@Nullable Object part) {
            return String.valueOf(part);
        }
    }

    Store kind();

    Membership membership();

    /** The shard's copy of the text that {@link Claims} keeps, or an empty one. */
    String readState(String shard);

    void writeState(String shard, String text);

    /** Makes the place for the claims, or throws a SetupException. */
    void prepare();

    /** Reads the indexes anew. Throws a SetupException for one that cannot be made to hold. */
    List<I> readIndexes();

    /** Gives the values that the shard has, some hundreds at a time. */
    void scan(I index, String shard, Consumer<List<Value>> action);

    boolean has(I index, String shard, Value value);

    /** For each value, the shards that have it now. No move shows a record twice or hides it. */
    List<List<String>> holdersOf(I index, List<Value> values);

    /** The shard that each claim names, by digest. */
    Map<String, String> shardsOf(Collection<String> digests);

    /** Adds those of the claims that do not exist, and returns how many that were. */
    int add(Collection<String> digests, String shard);

    void redirect(String digest, String shard);

    /** The claims that follow a digest, in order, each with a stamp that changes whenever a write takes the claim. */
    Map<String, Long> stampsAfter(String digest, int limit);

    /** Returns once every record whose claim could be seen before the call can be seen itself. */
    default void awaitWrites() {}

    /** Deletes the claims that still have these stamps. */
    void delete(Map<String, Long> stamps);
}
