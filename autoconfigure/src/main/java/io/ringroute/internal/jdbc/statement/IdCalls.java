package io.ringroute.internal.jdbc.statement;

import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.StatementKind;
import io.ringroute.internal.jdbc.text.parse.Edits;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.scope.Scope;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/**
 * A statement's calls of last_insert_id(), lastval() and currval(...). Only the session that has made an id knows it, so
 * a statement for another shard is given the value in place of the call.
 *
 * @param drawn the sequences that the statement names in a nextval
 */
record IdCalls(List<Call> calls, List<String> drawn) {

    /** @param sequence null for the latest id of any; else the first name among the arguments, in lower case */
    record Call(Span span, @Nullable String sequence) {}

    private static final Set<String> FUNCTIONS = Set.of("last_insert_id", "lastval", "currval", "nextval");
    private static final Set<String> LATEST = Set.of("last_insert_id", "lastval");

    static IdCalls in(Reading reading) {
        List<Call> calls = new ArrayList<>();
        List<String> drawn = new ArrayList<>();
        if (reading.kind() == StatementKind.DDL || FUNCTIONS.stream().noneMatch(reading::calls)) {
            return new IdCalls(List.of(), List.of());
        }
        Tokens tokens = Tokens.of(reading.text(), reading.syntax());
        for (int i = 0; i < tokens.size(); i++) {
            Token name = tokens.get(i);
            if (!tokens.get(i + 1).is("(") || !FUNCTIONS.contains(name.word())) {
                continue;
            }
            Span span = name.span().to(tokens.get(tokens.closing(i + 1)).span());
            if (LATEST.contains(name.word()) && tokens.get(i + 2).is(")")) {
                calls.add(new Call(span, null));
            } else if (name.is("currval") || name.is("nextval")) {
                String sequence = sequenceIn(tokens.in(span));
                if (sequence != null && name.is("nextval")) {
                    drawn.add(sequence);
                } else if (sequence != null) {
                    calls.add(new Call(span, sequence));
                }
            }
        }
        return new IdCalls(List.copyOf(calls), List.copyOf(drawn));
    }

    private static @Nullable String sequenceIn(List<Token> call) {
        return call.stream().anyMatch(token -> token.type() == Token.Type.PARAMETER)
                ? null
                : call.stream()
                        .filter(token -> token.type() == Token.Type.STRING)
                        .map(token -> plain(String.valueOf(token.value())))
                        .findFirst()
                        .orElse(null);
    }

    private static String plain(String name) {
        return StringUtils.unqualify(name).replace("\"", "").toLowerCase(Locale.ROOT);
    }

    /** Call when the statement has run. */
    void note(Plan plan, String shard, ShardConnection connection) {
        for (String sequence : drawn) {
            if (!isMySql(plan)) {
                connection.numberedOn(sequence, shard);
            }
        }
        Relation table = plan.tables().reading.numberedByServer(plan.request());
        if (table != null) {
            connection.numberedOn(plain(table.name()), shard);
        }
    }

    /** The shard that has made the id of the first call, or null. */
    @Nullable
    String shard(ShardConnection connection) {
        return calls.isEmpty() ? null : shardOf(calls.get(0), connection);
    }

    /** A column's own sequence has a name that begins with the table's. */
    private static @Nullable String shardOf(Call call, ShardConnection connection) {
        String sequence = call.sequence;
        return sequence == null
                ? connection.shardsOfIds().get("")
                : connection.shardsOfIds().entrySet().stream()
                        .filter(each -> (sequence + "_").startsWith(each.getKey() + "_"))
                        .max(Comparator.comparingInt(each -> each.getKey().length()))
                        .map(Map.Entry::getValue)
                        .orElse(null);
    }

    /** Whether the plan goes to a shard that does not know one of the ids. */
    boolean areElsewhere(Plan plan, ShardConnection connection) {
        Scope scope = plan.scope();
        return !calls.isEmpty()
                && (scope == null || scope.shard() == null)
                && calls.stream()
                        .map(call -> shardOf(call, connection))
                        .anyMatch(shard -> shard != null && !plan.shards().equals(List.of(shard)));
    }

    /** The plan's request, with the ids in place of the calls. */
    Request answered(Plan plan, ShardConnection connection, RouteLock lock) throws SQLException {
        Request request = plan.request();
        Edits edits = new Edits(plan.tables().reading.sql());
        for (Call call : calls) {
            String shard = shardOf(call, connection);
            if (shard != null) {
                BorrowedConnection borrowed = connection.reach(shard, Access.REFERENCE, plan.tables().subject, lock);
                try (PreparedStatement query = connection.prepareOn(
                                borrowed, "select " + call.span.of(request.sql()), ResultSet.TYPE_FORWARD_ONLY);
                        ResultSet row = query.executeQuery()) {
                    row.next();
                    // Without the cast, PostgreSQL would take a small id for an int.
                    edits.replace(
                            call.span, isMySql(plan) ? row.getString(1) : "cast(" + row.getLong(1) + " as bigint)");
                }
            }
        }
        return new Request(edits.build().text(), request.arguments(), request.options(), request.scope());
    }

    private static boolean isMySql(Plan plan) {
        Engine engine = plan.tables().reading.syntax().engine();
        return engine == Engine.MARIADB || engine == Engine.MYSQL;
    }
}
