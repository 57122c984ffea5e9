package io.ringroute.internal.jpa.event;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.routing.RoutingContext.Tables;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.hibernate.resource.jdbc.spi.StatementInspector;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ConcurrentLruCache;
import org.springframework.util.StringUtils;

/**
 * Announces each statement that Hibernate prepares, so that it is not taken for the application's. One that no call has
 * routed, and that has only tables without a key, goes where those are and not to the scope's shard.
 */
public final class HomeStatements implements StatementInspector {

    private static final long serialVersionUID = 1L;
    private static final int REMEMBERED = 2048;

    private final transient SqlRouter router;
    private final transient @Nullable StatementInspector applications;
    private final transient Set<String> unkeyed = ConcurrentHashMap.newKeySet();
    private final transient ConcurrentLruCache<String, Tables> verdicts =
            new ConcurrentLruCache<>(REMEMBERED, this::tablesOf);

    public HomeStatements(SqlRouter router, @Nullable StatementInspector applications) {
        this.router = router;
        this.applications = applications;
    }

    public void addTable(String name, Distribution distribution) {
        if (!distribution.isSpread()) {
            unkeyed.add(StringUtils.unqualify(Table.unquoted(name)).toLowerCase(Locale.ROOT));
        }
    }

    @Override
    public String inspect(String original) {
        String sql =
                applications == null ? original : Objects.requireNonNullElse(applications.inspect(original), original);
        router.announce(sql, unkeyed.isEmpty() || router.isPinned() ? Tables.MAPPED : verdicts.get(sql));
        return sql;
    }

    /** Most statements do not have the name of any such table in them, and are never parsed. */
    private Tables tablesOf(String sql) {
        String text = sql.toLowerCase(Locale.ROOT);
        return unkeyed.stream().anyMatch(text::contains) ? router.tablesOf(sql) : Tables.MAPPED;
    }
}
