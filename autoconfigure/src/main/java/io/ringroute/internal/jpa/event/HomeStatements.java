package io.ringroute.internal.jpa.event;

import io.ringroute.internal.jdbc.routing.RoutingContext.Tables;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.hibernate.resource.jdbc.spi.StatementInspector;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ConcurrentLruCache;

/**
 * Notices the EntityManager's queries that read or write only entities without a key, so that they go to the home shard
 * and not to the scope's. It looks at table names alone, and says nothing about a statement with any other table.
 */
public final class HomeStatements implements StatementInspector {

    private static final long serialVersionUID = 1L;
    private static final int REMEMBERED = 2048;
    private static final String NAME = "[\\p{L}\\p{N}_$.\"`\\[\\]]+";
    private static final Pattern WORD = Pattern.compile(NAME);
    private static final Pattern TABLE = Pattern.compile("\\b(?:from|join|into|^\\s*update)\\s+(" + NAME + ")");

    private final transient SqlRouter router;
    private final transient @Nullable StatementInspector applications;
    private final transient Set<String> home = ConcurrentHashMap.newKeySet();
    private final transient Set<String> spread = ConcurrentHashMap.newKeySet();
    private final transient ConcurrentLruCache<String, Boolean> verdicts =
            new ConcurrentLruCache<>(REMEMBERED, this::isHomeOnly);

    public HomeStatements(SqlRouter router, @Nullable StatementInspector applications) {
        this.router = router;
        this.applications = applications;
    }

    public void addTable(String name, boolean onHome) {
        (onHome ? home : spread).add(name.toLowerCase(Locale.ROOT));
    }

    @Override
    public String inspect(String original) {
        String sql =
                applications == null ? original : Objects.requireNonNullElse(applications.inspect(original), original);
        if (!home.isEmpty() && !router.isPinned() && verdicts.get(sql)) {
            router.announce(sql, Tables.HOME);
        } else if (router.sendsUnkeyedHome()
                && !router.isPinned()
                && !router.context().isFollowing()
                && namesSpreadTable(sql.toLowerCase(Locale.ROOT))) {
            router.announce(sql, Tables.PARTITIONED);
        }
        return sql;
    }

    private boolean isHomeOnly(String sql) {
        String text = sql.toLowerCase(Locale.ROOT);
        // "extract(year from c.born)" names a column of an alias.
        List<String> tables = TABLE.matcher(text)
                .results()
                .filter(found -> !text.substring(0, found.start()).matches("(?s).*\\bextract\\(\\w+ "))
                .map(found -> found.group(1))
                .toList();
        return !tables.isEmpty() && home.containsAll(tables) && !namesSpreadTable(text);
    }

    private boolean namesSpreadTable(String text) {
        return WORD.matcher(text).results().anyMatch(word -> spread.contains(word.group()));
    }
}
