package io.ringroute.internal.jdbc.schema;

import io.ringroute.internal.catalog.ScannedEntities;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.TopologyKeeper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.Statement;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.io.Resource;
import org.springframework.util.function.SingletonSupplier;

/**
 * Keeps the schema tools, which run on every shard, from inserting rows into a partitioned table. It looks for
 * {@code insert ... values} in a script before the script runs, and in each statement before it is sent.
 *
 * <p>The tools run before any mapper has started, and before the tables exist. So a statement is read only as far as
 * its target, and an entity's table is known here by the usual naming rules. What
 * escapes those, or is written in another way, is found afterwards by {@code SqlTables}.
 */
public final class SeedGuard {

    public static final String ADVICE =
            "Migrations and data.sql run on every shard, so rows of a partitioned table must not come from"
                    + " them: save those through a repository.";

    private static final Set<String> INSERTS = Set.of("insert", "replace", "merge");
    private static final Set<String> MODIFIERS = Set.of("low_priority", "high_priority", "delayed", "ignore", "into");
    private static final Set<String> LISTED_ROWS = Set.of("values", "value", "set");
    private static final Set<String> ROWS = Set.of("values", "value", "set", "select", "table", "using", "overriding");
    private static final Set<String> ROUTINES = Set.of("trigger", "procedure", "function", "event");

    private final TopologyKeeper keeper;
    private final Supplier<Syntax> syntax;
    private final Supplier<Set<String>> partitioned;

    public SeedGuard(
            TopologyKeeper keeper,
            EntityKeys entityKeys,
            Supplier<Stream<ScannedEntities>> entities,
            Supplier<Syntax> syntax) {
        this.syntax = syntax;
        this.keeper = keeper;
        partitioned = SingletonSupplier.of(() -> {
            Set<String> names = new HashSet<>(recorded());
            List<Class<?>> types =
                    ScannedEntities.in(Store.JDBC, entities.get()).toList();
            // An entity whose key has been removed may be seeded from now on, although the record still has the key.
            types.stream().map(SeedGuard::tableOf).forEach(names::remove);
            types.stream()
                    .filter(type -> entityKeys.of(type) != null)
                    .map(SeedGuard::tableOf)
                    .forEach(names::add);
            return names;
        })::obtain;
    }

    private Set<String> recorded() {
        return keeper.current().keysOf(Store.JDBC).keySet().stream()
                .map(SeedGuard::comparable)
                .collect(Collectors.toSet());
    }

    private static String tableOf(Class<?> type) {
        MergedAnnotations annotations = MergedAnnotations.from(type);
        return comparable(Stream.of(
                        "jakarta.persistence.Table",
                        "jakarta.persistence.Entity",
                        "org.springframework.data.relational.core.mapping.Table")
                .map(annotations::get)
                .flatMap(found -> found.isPresent() ? Stream.of(found.getString("name")) : Stream.empty())
                .filter(name -> !name.isEmpty())
                .findFirst()
                .orElseGet(type::getSimpleName));
    }

    /** The same for a class's name and for its table's name, however that is quoted or qualified. */
    private static String comparable(String name) {
        return name.substring(name.lastIndexOf('.') + 1)
                .replaceAll("[\\s_\"`\\[\\]]", "")
                .toLowerCase(Locale.ROOT);
    }

    /**
     * Whether migrations are checked on this shard, as they are if it is one of several in use. A new shard must be able
     * to run the migrations from when there was one database, so its rows are checked afterwards instead.
     */
    boolean appliesTo(String shard) {
        return isOneOfSeveral(shard) && !partitioned.get().isEmpty();
    }

    private boolean isOneOfSeveral(String shard) {
        List<String> inUse = keeper.current().record().shardsInUse();
        return inUse.size() > 1 && inUse.contains(shard);
    }

    boolean hasSeveralShards() {
        return keeper.hasSeveralShards();
    }

    /** The first partitioned table that the script inserts into. What follows a routine is left to {@link #watch}. */
    private Optional<String> seededBy(Resource script) {
        try {
            return Tokens.outlinesOf(script.getContentAsString(StandardCharsets.UTF_8), syntax.get()).stream()
                    .takeWhile(statement -> !beginsRoutine(statement))
                    .flatMap(statement -> target(statement).stream())
                    .findFirst();
        } catch (IOException unreadable) {
            throw new UncheckedIOException(unreadable);
        }
    }

    void check(Resource script) {
        seededBy(script).ifPresent(table -> {
            throw refusal(script.getFilename() + " inserts rows into '" + table
                    + "', which is partitioned. None of it has been run.");
        });
    }

    /** Wraps a schema tool's connection so that it refuses inserts into partitioned tables. */
    public Connection watch(String shard, Connection connection) {
        // No entity is read yet: Hibernate would take a mistake in one for a connection that failed.
        return isOneOfSeveral(shard) ? watched(connection, Connection.class) : connection;
    }

    private <T> T watched(T target, Class<T> type) {
        ProxyFactory proxy = new ProxyFactory(target);
        proxy.setInterfaces(type);
        proxy.addAdvice((MethodInterceptor) call -> {
            String method = call.getMethod().getName();
            if (call.getArguments().length > 0
                    && call.getArguments()[0] instanceof String sql
                    && (method.startsWith("execute") || method.startsWith("prepare") || method.equals("addBatch"))) {
                Tokens.outlinesOf(sql, syntax.get()).stream().findFirst().ifPresent(this::check);
            }
            Object result = call.proceed();
            return method.equals("createStatement") && result instanceof Statement statement
                    ? watched(statement, Statement.class)
                    : result;
        });
        return type.cast(proxy.getProxy(getClass().getClassLoader()));
    }

    /** Allows an insert with parameters once the table can have rows: a Java migration may be rewriting the shard's own. */
    private void check(Tokens statement) {
        target(statement)
                .filter(table -> statement.all().stream().noneMatch(token -> token.type() == Token.Type.PARAMETER)
                        || !(keeper.wanted().adopt() || recorded().contains(comparable(table))))
                .ifPresent(table -> {
                    throw refusal("A migration or script inserts rows into '" + table
                            + "', which is partitioned. The statement has not been sent.");
                });
    }

    /** The partitioned table that the statement lists new rows for. Rows that it selects are the shard's own. */
    private Optional<String> target(Tokens statement) {
        int at = statement.get(0).is("with") ? statement.find(0, INSERTS) : 0;
        if (!INSERTS.contains(statement.get(at).word())) {
            return Optional.empty();
        }
        do {
            at++;
        } while (MODIFIERS.contains(statement.get(at).word()));
        int last = at;
        while (continuesName(statement.get(last), statement.get(last + 1))) {
            last++;
        }
        int rows = statement.find(last + 1, ROWS);
        if (statement.get(rows).is("overriding")) {
            rows = statement.find(rows + 3, ROWS);
        }
        if (!LISTED_ROWS.contains(statement.get(rows).word())) {
            return Optional.empty();
        }
        return Optional.of(
                        statement.get(at).span().to(statement.get(last).span()).of(statement.text()))
                .filter(table -> partitioned.get().contains(comparable(table)));
    }

    /** A name in a script can also hold a tool's placeholder. */
    private static boolean continuesName(Token last, Token next) {
        return last.is(".")
                || next.is(".")
                || (last.end() == next.start() && !next.is("(") && !ROWS.contains(next.word()));
    }

    private static boolean beginsRoutine(Tokens statement) {
        int routine = statement.find(0, ROUTINES);
        return routine >= 0 && statement.find(routine, Set.of("begin")) >= 0;
    }

    private static SetupException refusal(String problem) {
        return new SetupException(problem, ADVICE);
    }
}
