package io.ringroute.internal.jdbc.ids.statement;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.ids.Counters;
import io.ringroute.internal.jdbc.ids.Ids;
import io.ringroute.internal.jdbc.routing.StatementDecorator;
import java.sql.CallableStatement;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ConcurrentLruCache;

/**
 * Writes leased ids into the statements that would draw from a shard's own counter. It stands above routing, which so
 * sees an ordinary insert with its id among the parameters, and can choose the shard by that id.
 */
public final class NumberedStatements implements StatementDecorator {

    private static final int CACHED_PLANS = 1024;
    private static final int CACHED_LENGTH = 8192;

    private record Plans(Counters counters, ConcurrentLruCache<String, Optional<Plan>> byText) {}

    final Ids ids;
    private final SqlCatalog catalog;
    private volatile @Nullable Plans plans;

    @SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
    private final ThreadLocal<LatestIds> latest = ThreadLocal.withInitial(LatestIds::new);

    public NumberedStatements(Ids ids, SqlCatalog catalog) {
        this.ids = ids;
        this.catalog = catalog;
    }

    @Override
    public PreparedStatement prepare(String sql, SqlWork<String, PreparedStatement> next) throws SQLException {
        if (ids.isLeasing()) {
            Plan plan = planOf(sql);
            return plan == null
                    ? next.apply(sql)
                    : NumberedStatement.around(this, PreparedStatement.class, next.apply(plan.text()), plan, false);
        }
        PreparedStatement statement = next.apply(sql);
        return ids.isAwaitingSpread() && needsIds(sql)
                ? NumberedStatement.around(this, PreparedStatement.class, statement, null, true)
                : statement;
    }

    @Override
    public CallableStatement prepareCall(String sql, SqlWork<String, CallableStatement> next) throws SQLException {
        if (ids.isLeasing() && needsIds(sql)) {
            throw new RoutingException("A CallableStatement cannot be given ids that are unique over all shards. Use a"
                    + " PreparedStatement, and pass a procedure its ids as parameters.");
        }
        return next.apply(sql);
    }

    @Override
    public Statement decorate(Statement statement) {
        return ids.isLeasing() || ids.isAwaitingSpread()
                ? NumberedStatement.around(this, Statement.class, statement, null, false)
                : statement;
    }

    private boolean needsIds(String sql) {
        try {
            Plan plan = planOf(sql);
            return plan != null && !(plan.holes().isEmpty() && plan.given().isEmpty());
        } catch (RoutingException refusal) {
            return true;
        }
    }

    @Nullable
    @SuppressWarnings("ReferenceEquality") // Each version of the schema has one.
    Plan planOf(String sql) {
        if (!mayConcernIds(sql)) {
            return null;
        }
        Counters counters = ids.counters();
        if (counters.isEmpty()) {
            return null;
        } else if (sql.length() > CACHED_LENGTH) {
            return Numbering.planOf(sql, counters, catalog);
        }
        Plans known = plans;
        if (known == null || known.counters() != counters) {
            known = new Plans(
                    counters,
                    new ConcurrentLruCache<>(
                            CACHED_PLANS, text -> Optional.ofNullable(Numbering.planOf(text, counters, catalog))));
            plans = known;
        }
        return known.byText().get(sql).orElse(null);
    }

    /** Spares most statements the look-up. */
    private static boolean mayConcernIds(String sql) {
        for (int i = 0; i + 2 < sql.length(); i++) {
            int second = sql.charAt(i + 1) | ' ';
            String word = switch (sql.charAt(i) | ' ') {
                case 'i' -> second == 'n' ? "insert" : null;
                case 'r' -> second == 'e' ? "replace" : null;
                case 'm' -> second == 'e' ? "merge" : null;
                case 'l' -> second == 'o' ? "load" : null;
                case 'v' -> second == 'a' ? "val" : null;
                case '@' | ' ' -> "@@";
                default -> null;
            };
            if (word != null && sql.regionMatches(true, i, word, 0, word.length())) {
                return true;
            }
        }
        return false;
    }

    LatestIds latest() {
        return latest.get();
    }
}
