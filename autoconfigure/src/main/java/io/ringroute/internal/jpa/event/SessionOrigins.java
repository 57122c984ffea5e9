package io.ringroute.internal.jpa.event;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jpa.mapping.HibernateFields;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.scope.Scope;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.WeakHashMap;
import org.hibernate.SessionEventListener;
import org.hibernate.engine.extension.spi.Extension;
import org.hibernate.engine.extension.spi.ExtensionIntegration;
import org.hibernate.engine.extension.spi.ExtensionIntegrationContext;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.EntityHolder;
import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.EntityUniqueKey;
import org.hibernate.engine.spi.PersistenceContext;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;

/**
 * Knows which shard each entity of a session came from. A session that outlives a transaction, as with open-in-view, can
 * visit several shards, and Hibernate takes two rows with one id for the same entity.
 *
 * <p>Nothing is recorded while a session stays on one shard and in one scope. When either changes, the entities loaded
 * since the last change are recorded under the old shard and scope. Once the session has entities of another shard, each
 * look-up in its persistence context is checked.
 */
public final class SessionOrigins implements Extension {

    /** Found by Hibernate as a service, to give each session an instance. */
    public static final class Integration implements ExtensionIntegration<SessionOrigins> {
        @Override
        public Class<SessionOrigins> getExtensionType() {
            return SessionOrigins.class;
        }

        @Override
        public SessionOrigins createExtension(ExtensionIntegrationContext context) {
            return new SessionOrigins(context.getSession());
        }
    }

    /** A shard, and the key of the scope in which it was read. */
    private record Place(String shard, @Nullable Key key) {
        boolean includes(Place other) {
            return shard.equals(other.shard) && (key == null || key.equals(other.key));
        }
    }

    private final SharedSessionContractImplementor session;
    private @Nullable Tracker tracker;

    private SessionOrigins(SharedSessionContractImplementor session) {
        this.session = session;
    }

    /** Stops the start unless Hibernate gives the session this extension, and reads its entities from the field. */
    @SuppressWarnings("ReferenceEquality") // The very object must come back.
    public static void prove(SharedSessionContractImplementor session) {
        if (session.getExtension(SessionOrigins.class) == null) {
            throw new SetupException(
                    "Hibernate did not load Ringroute's session extension, so one EntityManager could mix two shards' records.",
                    "Keep the files in Ringroute's META-INF/services when you repackage the application.");
        }
        PrivateField<PersistenceContext> field = HibernateFields.persistenceContext(session);
        if (field.read(session) != session.getPersistenceContextInternal()) {
            throw PrivateField.unsupported(
                    "a Hibernate session that keeps its entities in the field persistenceContext");
        }
    }

    static Tracker of(SharedSessionContractImplementor session, SessionShards shards) {
        SessionOrigins origins = session.getExtension(SessionOrigins.class);
        if (origins.tracker == null) {
            origins.tracker = new Tracker(origins.session, shards);
            session.getEventListenerManager().addListener(origins.tracker);
        }
        return origins.tracker;
    }

    /** Whether the session's running transaction has read beside its own shard. */
    public static boolean spansShards(SharedSessionContractImplementor session) {
        Tracker tracker = session.getExtension(SessionOrigins.class).tracker;
        return tracker != null && tracker.spansShards();
    }

    /** The children that {@link ChildLinks} has noted in the session's running transaction. */
    static Map<EntityKey, ChildLinks.Expected> childrenOf(SharedSessionContractImplementor session) {
        Tracker tracker = session.getExtension(SessionOrigins.class).tracker;
        return tracker == null || tracker.children == null ? Map.of() : tracker.children;
    }

    /** The shard of the row that the session is reading now, if its query was routed by its text. */
    static @Nullable String rowShardOf(SharedSessionContractImplementor session) {
        if (session.getPersistenceContextInternal().getLoadContexts().isLoadingFinished()) {
            return null;
        }
        Tracker tracker = session.getExtension(SessionOrigins.class).tracker;
        return tracker == null ? null : tracker.rowShard;
    }

    /** The state of a session of a routed persistence unit. */
    @SuppressWarnings("serial") // Hibernate does not serialise a session's listeners.
    static final class Tracker implements SessionEventListener {

        private final SharedSessionContractImplementor session;
        private final SessionShards shards;
        private final PersistenceContext context;
        private final Map<EntityHolder, Place> origins = new WeakHashMap<>(0);
        private @Nullable Place present;
        private boolean hasOthers;
        private boolean watched;
        private @Nullable String rowShard;
        private boolean readBeside;

        /** The children whose key {@link ChildLinks} checks when the running transaction commits. */
        @Nullable
        Map<EntityKey, ChildLinks.Expected> children;

        private Tracker(SharedSessionContractImplementor session, SessionShards shards) {
            this.session = session;
            this.shards = shards;
            context = session.getPersistenceContextInternal();
        }

        @Override
        public void transactionCompletion(boolean successful) {
            readBeside = false;
            if (children != null) {
                // After a rollback, Hibernate keeps the check for the session's next commit.
                children.clear();
                children = null;
            }
        }

        @Override
        public void jdbcPrepareStatementEnd() {
            moveTo(shards.sql.latestShard());
        }

        /** Notes the shard of a session that ran its first statement before this listener was added. */
        void loaded() {
            if (present == null) {
                moveTo(shards.sql.latestShard());
            }
        }

        /** Takes the shard of each row of a query that is routed by its text, and null after the last. */
        void rowIsFrom(@Nullable String shard) {
            readBeside = readBeside
                    || (shard != null
                            && !shard.equals(rowShard)
                            && session.isTransactionInProgress()
                            && !shard.equals(shards.boundShard(session)));
            if (shard != null && rowShard != null && watched && present != null) {
                // The rows of a merge alternate between shards, so each is recorded as it is read, and none twice.
                hasOthers |= !shard.equals(present.shard);
                present = new Place(shard, present.key);
            } else {
                moveTo(shard);
            }
            rowShard = shard;
        }

        /** Whether the running transaction may rightly hold entities of several shards. */
        boolean spansShards() {
            return readBeside || (watched && shards.sql.transactions().roams());
        }

        /** The shard that the session's entity or proxy was read from, or null if the session has none. */
        @Nullable
        String shardOf(EntityKey id) {
            EntityHolder holder = context.getEntityHolder(id);
            Place origin = holder == null || !isStoredOnAShard(holder) ? null : origins.getOrDefault(holder, present);
            return origin == null ? null : origin.shard;
        }

        void moveTo(@Nullable String shard) {
            readBeside |= shards.sql.context().access() == Access.BESIDE;
            Scope scope = shards.scope();
            Place next = shard == null ? null : new Place(shard, scope == null ? null : scope.key());
            Place left = present;
            if (next == null || next.equals(left)) {
                return;
            }
            present = next;
            hasOthers = false;
            Map<EntityKey, EntityHolder> holders = context.getEntityHoldersByKey();
            if (left == null || holders == null) {
                return;
            }
            for (EntityHolder holder : holders.values()) {
                if (isStoredOnAShard(holder)) {
                    Place origin = origins.computeIfAbsent(holder, added -> left);
                    hasOthers |= !next.includes(origin);
                    // A stateless session forgets its entities after each call.
                    if (!watched && !session.isStateless() && !origin.shard.equals(next.shard)) {
                        watch();
                    }
                }
            }
        }

        private boolean isStoredOnAShard(EntityHolder holder) {
            MappedEntity entity = shards.named(holder.getDescriptor().getEntityName());
            EntityEntry entry = holder.getEntityEntry();
            return entity != null && entity.isSpread() && (entry == null || entry.isExistsInDatabase());
        }

        /**
         * Drops pending batch and subselect fetches, which would look for another shard's or scope's rows here and find
         * none.
         */
        void beforeLoad() {
            if (hasOthers) {
                context.getBatchFetchQueue().clear();
            }
        }

        /**
         * Refuses to use the session's entity with this id for a row of the shard, if the entity came from another
         * shard.
         */
        void requireFrom(String shard, EntityKey id) {
            EntityHolder holder = context.getEntityHolder(id);
            String other = holder == null ? null : otherShard(holder, shard);
            if (other != null) {
                throw new RoutingException("This EntityManager has loaded a "
                        + id.getPersister().getMappedClass().getSimpleName() + " of shard '" + other
                        + "', and cannot tell it from a record with the same id on shard '" + shard
                        + "'. Call EntityManager.clear() between tenants, or turn spring.jpa.open-in-view off, or use"
                        + " ids that are unique everywhere.");
            }
        }

        /** The shard of the session's entity with this id, unless that is the given one or there is no such entity. */
        @Nullable
        String otherShard(EntityKey id, String shard) {
            EntityHolder holder = context.getEntityHolder(id);
            return holder == null ? null : otherShard(holder, shard);
        }

        private @Nullable String otherShard(EntityHolder holder, String shard) {
            Place origin = origins.getOrDefault(holder, present);
            MappedEntity entity = shards.named(holder.getDescriptor().getEntityName());
            if (origin == null || origin.shard.equals(shard) || entity == null || !isStoredOnAShard(holder)) {
                return null;
            }
            Object instance = holder.isInitialized() ? holder.getEntity() : null;
            String owner = instance == null ? null : shards.ownerOf(instance);
            // A rebalance may have moved the record since, and a bare reference may never have had a shard.
            boolean same = instance == null
                    ? !shards.isOn(
                            session, origin.shard, entity, holder.getEntityKey().getIdentifier())
                    : shard.equals(owner);
            if (same) {
                origins.put(holder, new Place(shard, origin.key));
            }
            return same ? null : origin.shard;
        }

        /**
         * Puts a proxy around the persistence context, since Hibernate fires no event for a row whose entity is managed
         * already.
         */
        private void watch() {
            PersistenceContext watching = (PersistenceContext) Proxy.newProxyInstance(
                    PersistenceContext.class.getClassLoader(),
                    new Class<?>[] {PersistenceContext.class},
                    (proxy, method, arguments) -> invokeWatched(method, arguments));
            HibernateFields.persistenceContext(session).write(session, watching);
            watched = true;
        }

        private @Nullable Object invokeWatched(Method method, Object[] arguments) throws Throwable {
            Object first = method.getParameterCount() == 0 ? null : arguments[0];
            boolean readingRow = (first instanceof EntityKey || first instanceof EntityUniqueKey)
                    && (method.getName().startsWith("getEntity")
                            || method.getName().startsWith("claim"))
                    && !context.getLoadContexts().isLoadingFinished();
            if (readingRow && rowShard == null && shards.sql.isPinned()) {
                // A stream may be read after other calls have used other shards.
                moveTo(shards.sql.presentShard());
            }
            String shard = readingRow && present != null ? present.shard : null;
            if (shard != null && first instanceof EntityKey id) {
                requireFrom(shard, id);
            }
            Object result = AopUtils.invokeJoinpointUsingReflection(context, method, arguments);
            if (rowShard != null && present != null && readingRow && result instanceof EntityHolder holder) {
                origins.putIfAbsent(holder, present);
            }
            EntityEntry byUniqueKey =
                    first instanceof EntityUniqueKey && result != null ? context.getEntry(result) : null;
            // Hide another shard's entity, so that Hibernate loads this shard's row with the unique key.
            return shard != null && byUniqueKey != null && otherShard(byUniqueKey.getEntityKey(), shard) != null
                    ? null
                    : result;
        }
    }
}
