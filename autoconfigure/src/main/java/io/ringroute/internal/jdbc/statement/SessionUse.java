package io.ringroute.internal.jdbc.statement;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.internal.jdbc.routing.SessionSettings.Life;
import io.ringroute.internal.jdbc.routing.SessionSettings.Setting;
import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.StatementKind;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import io.ringroute.internal.scope.Scope;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a statement sets in its session, and which user variables it needs. A setting whose value is the same on every
 * shard is repeated on the others. Any other value stays on its shard, and whatever needs it elsewhere is refused.
 */
final class SessionUse {

    /** What SET changes with these words is no setting of the session's, or is the routed connection's business. */
    private static final Set<String> NO_SETTINGS =
            Set.of("transaction", "global", "persist", "persist_only", "password", "autocommit", "statement");

    private static final Set<String> SAME_EVERYWHERE =
            Set.of("set_config", "cast", "concat", "replace", "coalesce", "lower", "upper", "varchar", "char");

    private final Set<String> assigned = new HashSet<>();
    private final Set<String> read = new HashSet<>();
    private final boolean postgres;
    private boolean sets;
    private boolean computes;
    private boolean readsSettings;
    private boolean local;

    /** Of the one setting: its name, or the parameter that gives it. Null if there are several. */
    private @Nullable Object name;

    /** The parameter that tells set_config whether the value is local, or 0. */
    private int localParameter;

    SessionUse(Reading reading) {
        Syntax syntax = reading.syntax();
        postgres = syntax.engine() == Engine.POSTGRESQL;
        boolean unread = reading.kind() == StatementKind.UNREADABLE;
        if (reading.kind() == StatementKind.DDL
                || !(reading.kind() == StatementKind.SESSION
                        || reading.calls("set_config")
                        || (unread && reading.text().contains("@"))
                        || reading.functions().stream().anyMatch(each -> each.startsWith("@")))) {
            return;
        }
        Tokens tokens;
        try {
            tokens = Tokens.of(reading.text(), syntax);
        } catch (UnreadableException unknown) {
            return;
        }
        boolean set = tokens.get(0).is("set") || (postgres && tokens.get(0).is("reset"));
        if (!postgres) {
            readVariables(tokens, set, reading.kind() == StatementKind.CALL);
        }
        computes = unread
                || !reading.tables().isEmpty()
                || !reading.functions().stream()
                        .allMatch(each -> SAME_EVERYWHERE.contains(each) || each.startsWith("@"));
        if (set) {
            readSet(tokens, syntax.engine());
        } else if (postgres && reading.calls("set_config")) {
            readSetConfig(tokens);
        }
    }

    private void readVariables(Tokens tokens, boolean set, boolean call) {
        boolean into = false;
        for (int i = 0; i < tokens.size(); i++) {
            Token before = tokens.get(i - 1);
            if (!tokens.get(i).is("@") || before.is("@")) {
                continue;
            }
            into = before.is("into")
                    || (into && before.is(",") && tokens.get(i - 3).is("@"));
            boolean target = set && before.depth() == 0 && (before.is("set") || before.is(","));
            readsSettings |= !target;
            if (!tokens.get(i + 1).is("@")) {
                String variable =
                        "@" + tokens.get(i + 1).span().of(tokens.text()).toLowerCase(Locale.ROOT);
                if (target || into || call || tokens.are(i + 2, ":", "=")) {
                    assigned.add(variable);
                }
                if (!target && !into) {
                    read.add(variable);
                }
            }
        }
    }

    private void readSet(Tokens tokens, Engine engine) {
        boolean several = !postgres && tokens.find(0, Set.of(",")) >= 0;
        // Most of H2's settings are the whole database's.
        sets = tokens.all().stream().noneMatch(token -> NO_SETTINGS.contains(token.word()))
                && (postgres || tokens.isMySql() || (engine == Engine.H2 && !assigned.isEmpty()));
        local = postgres && (tokens.get(1).is("local") || tokens.get(1).is("constraints"));
        int value = tokens.find(0, Set.of("=", "to"));
        name = several
                ? null
                : tokens.text()
                        .substring(
                                0,
                                value < 0
                                        ? tokens.text().length()
                                        : tokens.get(value).start());
    }

    private void readSetConfig(Tokens tokens) {
        sets = true;
        int calls = 0;

        for (int i = 0; i < tokens.size(); i++) {
            if (tokens.get(i + 1).is("(")
                    && tokens.get(i).span().of(tokens.text()).equalsIgnoreCase("set_config")) {
                Token last = tokens.get(tokens.closing(i + 1) - 1);
                local |= last.is("true") || last.type() == Token.Type.PARAMETER || "true".equals(last.value());
                localParameter = last.value() instanceof Integer parameter ? parameter : localParameter;
                name = ++calls == 1 && tokens.get(i + 3).is(",")
                        ? tokens.get(i + 2).value()
                        : null;
            }
        }
    }

    /** Whether the next statement of a batch may depend on this one's having been noted. */
    boolean changesSession() {
        return sets || !assigned.isEmpty();
    }

    /** Whether it is a setting that every shard can be given, so that any may have it first. */
    boolean isRepeatable(ShardConnection connection) {
        return sets && !computes && shardOfVariables(connection) == null;
    }

    /** The shard that alone has the value of a variable that the statement reads, or null. */
    @Nullable
    String shardOfVariables(ShardConnection connection) {
        return read.isEmpty()
                ? null
                : read.stream()
                        .map(connection.session().variables::get)
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null);
    }

    void check(Plan plan, ShardConnection connection) {
        for (String variable : isOnShard(plan) ? Set.<String>of() : read) {
            String shard = connection.session().variables.get(variable);
            if (shard != null && !plan.shards().equals(List.of(shard))) {
                throw new RoutingException("This SQL needs the shards " + plan.shards() + ", but " + variable
                        + " was computed on shard '" + shard + "'. Read its value, and give that as a parameter.");
            }
        }
        if (changesSession() && plan.parts().size() > 1) {
            throw new RoutingException("This SQL assigns a variable or a setting, but needs the shards " + plan.shards()
                    + ". Give it the partition key, or read the value and give that as a parameter.");
        }
    }

    /** Call when the statement has run. */
    void note(Plan plan, ShardConnection connection, BorrowedConnection origin) throws SQLException {
        boolean repeatable = isRepeatable(connection) && !isOnShard(plan);
        for (String variable : assigned) {
            connection.session().variables.compute(variable, (same, earlier) -> repeatable ? null : origin.shard);
        }
        if (!sets || isOnShard(plan) || (!repeatable && !assigned.isEmpty())) {
            return;
        }
        Request given = plan.request();
        Arguments arguments =
                given.arguments() == null ? null : given.arguments().copy();
        boolean ends = local && (localParameter == 0 || Boolean.TRUE.equals(given.get(localParameter)));
        Life life = ends ? Life.TRANSACTION : postgres ? Life.SESSION_IF_COMMITTED : Life.SESSION;
        connection.repeatElsewhere(
                new Setting(readsSettings ? null : nameIn(given), life, target -> {
                    if (!repeatable && !target.equals(origin.connection)) {
                        throw new RoutingException("This connection needs another shard, but a setting of its session"
                                + " was computed on shard '" + origin.shard + "'. Read the value first, and set it by a"
                                + " parameter or a literal.");
                    }
                    return !repeatable || repeat(given.sql(), arguments, target);
                }),
                repeatable,
                origin);
    }

    /** Under {@code onShard} a statement is meant for that shard's session alone. */
    private static boolean isOnShard(Plan plan) {
        Scope scope = plan.scope();
        return scope != null && scope.shard() != null;
    }

    private Object nameIn(Request request) {
        if (name != null) {
            return name instanceof Integer parameter ? String.valueOf(request.get(parameter)) : name;
        }
        List<@Nullable Object> whole = new ArrayList<>(List.of(request.sql()));
        long parameters = request.sql().chars().filter(c -> c == '?').count();
        for (int parameter = 1; parameter <= parameters; parameter++) {
            whole.add(request.get(parameter));
        }
        return whole;
    }

    private static boolean repeat(String sql, @Nullable Arguments arguments, Connection target) throws SQLException {
        if (arguments == null) {
            try (Statement statement = target.createStatement()) {
                return statement.execute(sql);
            }
        }
        try (PreparedStatement statement = target.prepareStatement(sql)) {
            arguments.bindAll(statement);
            return statement.execute();
        }
    }
}
