package io.ringroute.internal.jpa.event;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.scope.Scope;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.resource.transaction.spi.TransactionStatus;
import org.hibernate.type.descriptor.jdbc.JdbcLiteralFormatter;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a child in its key's scope while its transaction has left it with no parent. The tenant filter puts a mark in each
 * child's condition. As a statement is prepared, the mark gives way to the ids that {@link ChildLinks} has noted for the
 * scope's key, or to nothing. The ids are literals, since Hibernate's cached plan fixes the number of parameters.
 */
public final class UnlinkedChildren {

    private static final int MAX_IDS = 10_000;
    private static final String START = "/*unlinked ";
    private static final Pattern MARK = Pattern.compile(Pattern.quote(START) + "(\\S+) (.+?)\\*/");

    /** @param sought the only row of its entity that the statements ask for, if they are those of a load by id */
    private record Reader(
            SharedSessionContractImplementor session,
            @Nullable EntityKey sought) {}

    /** Hibernate does not tell a statement inspector whose statement it has. */
    @SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
    private final ThreadLocal<@Nullable Reader> current = new ThreadLocal<>();

    /** The SQL to put before a child's condition, within parentheses around both. */
    public static String mark(String rootEntity, String idColumns) {
        return START + rootEntity + " " + idColumns + "*/";
    }

    /** Runs work whose statements are in the session's transaction. */
    public <T extends @Nullable Object> T visibleTo(
            SharedSessionContractImplementor session, @Nullable EntityKey sought, Supplier<T> work) {
        Reader outer = current.get();
        current.set(new Reader(session, sought));
        try {
            return work.get();
        } finally {
            current.set(outer);
        }
    }

    /** The statement with its marks replaced. */
    public String admit(String statement, @Nullable Scope scope) {
        if (!statement.contains(START)) {
            return statement;
        }
        Reader reader = current.get();
        Key key = scope == null ? null : scope.key();
        return MARK.matcher(statement).replaceAll(mark -> {
            String ids = reader == null || key == null ? "" : idsOf(mark.group(1), key, reader);
            return ids.isEmpty() ? "" : Matcher.quoteReplacement("( " + mark.group(2) + " ) in ( " + ids + " ) or ");
        });
    }

    private static String idsOf(String entity, Key key, Reader reader) {
        SharedSessionContractImplementor session = reader.session();
        Map<EntityKey, ChildLinks.Expected> children = SessionOrigins.childrenOf(session);
        EntityKey sought = reader.sought();
        // After a batch of inserts has failed, a new child's id may be that of another tenant's row.
        boolean failed = !children.isEmpty()
                && session.getTransactionCoordinator()
                                .getTransactionDriverControl()
                                .getStatus()
                        != TransactionStatus.ACTIVE;
        List<String> ids = (sought != null && isOf(entity, sought) ? Stream.of(sought) : children.keySet().stream())
                .filter(id -> {
                    ChildLinks.Expected child = children.get(id);
                    return child != null
                            && isOf(entity, id)
                            && child.hasRow()
                            && !(failed && child.isNew())
                            && key.equals(child.key());
                })
                .map(id -> literalOf(id, session))
                .limit(MAX_IDS + 1)
                .toList();
        if (ids.size() > MAX_IDS) {
            throw new RoutingException("This transaction has changed the parents of over " + MAX_IDS + " rows of "
                    + entity + ", which is too many to query that entity in it. Change fewer in each transaction.");
        }
        return String.join(", ", ids);
    }

    private static boolean isOf(String rootEntity, EntityKey id) {
        return id.getPersister().getRootEntityName().equals(rootEntity);
    }

    @SuppressWarnings("unchecked") // Hibernate's formatter is a raw type.
    private static String literalOf(EntityKey id, SharedSessionContractImplementor session) {
        StringJoiner columns = new StringJoiner(", ", "(", ")");
        id.getPersister()
                .getIdentifierMapping()
                .breakDownJdbcValues(
                        id.getIdentifier(),
                        (index, value, column) -> {
                            JdbcLiteralFormatter<Object> formatter =
                                    column.getJdbcMapping().getJdbcLiteralFormatter();
                            // What a backslash means in a literal depends on each server's settings.
                            if (formatter == null || String.valueOf(value).indexOf('\\') >= 0) {
                                throw new RoutingException("This transaction has changed the parent of a "
                                        + id.getPersister().getMappedClass().getSimpleName()
                                        + ", whose id cannot be written as an SQL literal, so this query could miss it. Run the query before"
                                        + " the change, or give the entity a @PartitionKey of its own.");
                            }
                            columns.add(formatter.toJdbcLiteral(value, session.getDialect(), session));
                        },
                        session);
        return columns.toString();
    }
}
