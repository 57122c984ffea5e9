package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.key.Key;
import io.ringroute.internal.scope.Scope;
import java.util.Objects;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * What the calls on a thread's stack say about where its SQL goes. {@link SqlRouter} pushes a context around a piece of
 * work and pops it afterwards; {@link Nesting} lists the ways to derive the inner context from the outer.
 *
 * <p>{@link #targetOf} gives a statement's shard. The first row that matches wins, and a blank matches anything.
 * {@code RoutingContextTest} walks this table.
 *
 * <pre>
 * mode        | scope now                | tables              | bound | unkeyed | target
 * ------------+--------------------------+---------------------+-------+---------+---------------------
 * pinned/tool | none                     |                     |       |         | PINNED_SHARD
 * pinned/tool | as pushed                |                     |       |         | PINNED_SHARD
 * pinned/tool | new, on the pinned shard |                     |       |         | PINNED_SHARD
 * pinned      | new, across tenants      |                     |       | refuse  | PINNED_SHARD
 * tool        | new, across tenants      |                     |       |         | PINNED_SHARD
 *             |                          | home                |       |         | HOME_TABLES
 * following   | equal to the pushed one  |                     | yes   |         | FOLLOWED_TRANSACTION
 *             |                          | reference           | no    |         | HOME_TABLES
 *             |                          | reference           |       |         | TRANSACTION
 *             | has a key or a shard     |                     |       |         | SCOPE
 *             |                          |                     | yes   | refuse  | TRANSACTION
 *             |                          | mapped              | yes   |         | TRANSACTION
 *             |                          | partly_hand_written | yes   |         | TRANSACTION
 *             |                          |                     |       | home    | HOME
 *             |                          |                     |       |         | NO_KEY
 * </pre>
 *
 * "Bound" is whether the transaction has a shard, and "unkeyed" is {@code ringroute.jdbc.unkeyed}. The table is for
 * the statements of object mappers, and gives the usual shard of SQL whose text does not say. Whatever the target, {@link ShardBinding} then decides whether the transaction may use it.
 *
 * @param shard the pinned shard; null unless the mode is PINNED or TOOL
 * @param access what the pinned shard is needed for
 * @param scope the scope that was current when the mode was set
 * @param entity the entity that a repository call has been routed and admitted for, so that the layers below need not
 *     do so again; null while application code runs
 * @param queryless whether that call makes no query, as a save makes none, so that any query is the application's
 * @param pinnedByCall whether the innermost repository call pinned the shard, and not a call around it
 * @param ownTransaction whether any transaction is one that the repository method began for itself
 * @param shardGiven whether the running repository method is the application's, and is meant for the pinned shard alone
 */
public record RoutingContext(
        Mode mode,
        @Nullable String shard,
        Access access,
        @Nullable Scope scope,
        @Nullable Entity entity,
        boolean queryless,
        boolean pinnedByCall,
        boolean ownTransaction,
        boolean shardGiven) {

    /** The context outside any routed call. */
    static final RoutingContext ROOT =
            new RoutingContext(Mode.PLAIN, null, Access.KEYED, null, null, false, false, false, false);

    /** Who chooses the shard. */
    public enum Mode {
        /** The scope, or else the transaction. */
        PLAIN,
        /** A repository or Hibernate listener, which has routed and admitted the call. */
        PINNED,
        /** The transaction, because the statements are for entities that it has loaded. */
        FOLLOWING,
        /** A schema tool, whose shard need not take traffic yet. */
        TOOL
    }

    /** What is known of a statement's tables without a look at its keys. */
    public enum Tables {
        /** The statement is not Hibernate's. */
        UNKNOWN,
        /** All are on the home shard, and some are nowhere else. */
        HOME,
        /** All are on every shard. */
        REFERENCE,
        /** Hibernate's, with hand-written parts that need the tenant filter. It is routed by its text. */
        PARTLY_HAND_WRITTEN,
        /** Any other statement of Hibernate's, which is therefore not a library's. */
        MAPPED
    }

    /** The shard of a statement. The first two belong to a call that has been admitted already. */
    enum Target {
        PINNED_SHARD,
        FOLLOWED_TRANSACTION,
        /** The home shard, or the shard that {@code onShard} names. */
        HOME_TABLES,
        SCOPE,
        TRANSACTION,
        HOME,
        /** Refused, unless there is only one shard. */
        NO_KEY
    }

    /** The entity of a repository call. */
    public interface Entity {
        Class<?> type();

        /** Whether the entity's rows are divided between the shards. */
        boolean isSpread();
    }

    /** @param livesOn whether a key has rows on a shard */
    record Rules(boolean unkeyedGoesHome, BiPredicate<Key, String> livesOn) {}

    /** Takes the statement in pieces and returns a constant, so that routing a statement allocates nothing. */
    Target targetOf(Tables tables, @Nullable Scope now, boolean bound, Rules rules) {
        boolean maybeLibrary = rules.unkeyedGoesHome && tables == Tables.UNKNOWN;
        if (pinnedShard(now, rules) != null) {
            return Target.PINNED_SHARD;
        } else if (bound && tables != Tables.HOME && isFollowing() && Objects.equals(now, scope)) {
            return Target.FOLLOWED_TRANSACTION;
        } else if (tables == Tables.HOME || (tables == Tables.REFERENCE && !bound)) {
            return Target.HOME_TABLES;
        } else if (tables == Tables.REFERENCE) {
            return Target.TRANSACTION;
        } else if (now != null && (now.key() != null || now.shard() != null)) {
            return Target.SCOPE;
        } else if (bound && !maybeLibrary) {
            return Target.TRANSACTION;
        }
        return rules.unkeyedGoesHome ? Target.HOME : Target.NO_KEY;
    }

    /** The pinned shard, or null if there is none or application code has since opened a scope that leads elsewhere. */
    @Nullable
    String pinnedShard(@Nullable Scope now, Rules rules) {
        if (shard == null || now == null || !isNew(now)) {
            return shard;
        } else if (now.shard() != null) {
            return now.shard().equals(shard) ? shard : null;
        } else if (now.key() != null) {
            return rules.livesOn.test(now.key(), shard) ? shard : null;
        }
        // acrossTenants() is how users reach tables such as Spring Batch's, so drop the pin here.
        return rules.unkeyedGoesHome && mode == Mode.PINNED ? null : shard;
    }

    @SuppressWarnings("ReferenceEquality") // A scope opened since the push is another object, even for the same key.
    boolean isNew(Scope now) {
        return now != scope;
    }

    public boolean isFollowing() {
        return mode == Mode.FOLLOWING;
    }

    /** The entity whose queries the repository call was routed for, if any. */
    public @Nullable Entity queriedEntity() {
        return queryless ? null : entity;
    }

    /** A schema tool stays one, even if it calls a repository. */
    RoutingContext pinnedTo(String pin, @Nullable Scope now) {
        return withMode(mode == Mode.TOOL ? mode : Mode.PINNED, pin, now);
    }

    RoutingContext using(Access use) {
        return use == access
                ? this
                : new RoutingContext(
                        mode, shard, use, scope, entity, queryless, pinnedByCall, ownTransaction, shardGiven);
    }

    /** A pin for keyed rows stays in force until the transaction has a shard to follow. */
    RoutingContext following(@Nullable Scope now, boolean bound, Rules rules) {
        return mode == Mode.TOOL || (!bound && access == Access.KEYED && pinnedShard(now, rules) != null)
                ? this
                : withMode(Mode.FOLLOWING, null, now);
    }

    RoutingContext unpinned() {
        return mode == Mode.PLAIN || mode == Mode.TOOL ? this : withMode(Mode.PLAIN, null, null);
    }

    /** @param keylessGoesHome whether SQL without a key would leave the running transaction for the home shard */
    RoutingContext inCallback(@Nullable Scope now, @Nullable String boundShard, boolean keylessGoesHome, Rules rules) {
        String entityShard = isFollowing() ? boundShard : shard;
        Key key = now == null ? null : now.key();
        return entityShard != null && (keylessGoesHome || (key != null && !rules.livesOn.test(key, entityShard)))
                ? unpinned()
                : this;
    }

    RoutingContext withMode(Mode inner, @Nullable String pin, @Nullable Scope now) {
        return new RoutingContext(
                inner, pin, Access.KEYED, now, entity, queryless, pinnedByCall, ownTransaction, false);
    }

    RoutingContext routedFor(Entity routed, boolean makesNoQuery) {
        return new RoutingContext(mode, shard, access, scope, routed, makesNoQuery, true, ownTransaction, false);
    }

    /** Whether the running code is the body of a repository method that is meant for the pinned shard alone. */
    boolean isOnGivenShard() {
        return mode == Mode.PINNED && (shardGiven || (entity != null && !queryless && entity.isSpread()));
    }

    RoutingContext inCustomMethod() {
        return new RoutingContext(
                mode, shard, access, scope, null, false, pinnedByCall, ownTransaction, isOnGivenShard());
    }

    RoutingContext withoutEntity(boolean pinned, boolean own) {
        return entity == null && pinned == pinnedByCall && own == ownTransaction
                ? this
                : new RoutingContext(mode, shard, access, scope, null, false, pinned, own, shardGiven);
    }
}
