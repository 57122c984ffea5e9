package io.ringroute.internal.jdbc.routing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.ringroute.internal.jdbc.routing.RoutingContext.Mode;
import io.ringroute.internal.jdbc.routing.RoutingContext.Rules;
import io.ringroute.internal.jdbc.routing.RoutingContext.Tables;
import io.ringroute.internal.jdbc.routing.RoutingContext.Target;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.scope.Scope;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** Reads the table from {@link RoutingContext}'s comment, so that the comment and the code cannot drift apart. */
class RoutingContextTest {

    private static final Path SOURCE = Path.of("src/main/java/io/ringroute/internal/jdbc/routing/RoutingContext.java");

    /** Key "a" lives on s0, which is the pinned shard, and key "b" on s1. */
    private static final Scope PUSHED = Scope.of(Key.of("a"));

    private static final Scope ELSEWHERE = Scope.of(Key.of("b"));
    private static final Rules REFUSE = rules(false);
    private static final RoutingContext PINNED = RoutingContext.ROOT.pinnedTo("s0", PUSHED);
    private static final RoutingContext FOLLOWING = PINNED.following(PUSHED, true, REFUSE);
    private static final RoutingContext TOOL = RoutingContext.ROOT.withMode(Mode.TOOL, "s0", PUSHED);

    /** A scope, and the words of the table that describe it. */
    private record Now(@Nullable Scope scope, List<String> words) {
        Now(@Nullable Scope scope, String... words) {
            this(scope, List.of(words));
        }
    }

    private static final String NAMES = "has a key or a shard";
    private static final String SAME_SHARD = "new, on the pinned shard";
    private static final String EQUAL = "equal to the pushed one";
    private static final List<Now> SCOPES = List.of(
            new Now(null, "none"),
            new Now(PUSHED, "as pushed", EQUAL, NAMES),
            new Now(Scope.of(Key.of("a")), SAME_SHARD, EQUAL, NAMES),
            new Now(new Scope(null, "s0"), SAME_SHARD, NAMES),
            new Now(new Scope(Key.of("b"), "s0"), SAME_SHARD, NAMES),
            new Now(ELSEWHERE, NAMES),
            new Now(new Scope(null, "s1"), NAMES),
            new Now(new Scope(Key.of("a"), "s1"), NAMES),
            new Now(Scope.ACROSS_TENANTS, "new, across tenants"));

    private static Rules rules(boolean unkeyedGoesHome) {
        return new Rules(unkeyedGoesHome, (key, shard) -> shard.equals(key.equals(PUSHED.key()) ? "s0" : "s1"));
    }

    @Test
    void everyCaseGoesWhereTheTableSays() throws IOException {
        List<List<String>> table = Files.readAllLines(SOURCE).stream()
                .filter(line -> line.startsWith(" * ") && line.contains(" | "))
                .skip(1)
                .map(line -> Stream.of(line.substring(3).split("\\|"))
                        .map(String::strip)
                        .toList())
                .toList();
        Set<List<String>> used = new HashSet<>();
        for (RoutingContext context : List.of(RoutingContext.ROOT, PINNED, FOLLOWING, TOOL)) {
            for (Now now : SCOPES) {
                for (Tables sql : Tables.values()) {
                    for (boolean bound : List.of(false, true)) {
                        used.add(check(table, context, now, sql, bound, false));
                        used.add(check(table, context, now, sql, bound, true));
                    }
                }
            }
        }
        assertThat(used).containsExactlyInAnyOrderElementsOf(table);
    }

    /** Returns the row that decided. */
    private static List<String> check(
            List<List<String>> table, RoutingContext context, Now now, Tables sql, boolean bound, boolean home) {
        List<List<String>> facts = List.of(
                List.of(context.mode().name().toLowerCase(Locale.ROOT)),
                now.words(),
                List.of(sql.name().toLowerCase(Locale.ROOT)),
                List.of(bound ? "yes" : "no"),
                List.of(home ? "home" : "refuse"));
        List<List<String>> matching = new ArrayList<>(table);
        for (int i = 0; i < facts.size(); i++) {
            int column = i;
            matching.removeIf(row -> !row.get(column).isEmpty()
                    && Stream.of(row.get(column).split("/")).noneMatch(facts.get(column)::contains));
        }
        List<String> row = matching.get(0);
        assertThat(context.targetOf(sql, now.scope(), bound, rules(home)))
                .as("%s in %s", facts, now.scope())
                .isEqualTo(Target.valueOf(row.get(facts.size())));
        return row;
    }

    @Test
    void aPinStaysUntilTheTransactionHasAShardToFollow() {
        assertThat(PINNED.following(PUSHED, false, REFUSE)).isSameAs(PINNED);
        assertThat(PINNED.following(PUSHED, true, REFUSE).isFollowing()).isTrue();
        assertThat(PINNED.following(ELSEWHERE, false, REFUSE).isFollowing()).isTrue();
    }

    @Test
    void aCallbackStaysOnItsEntitysShardUnlessARuleNamesAnother() {
        for (RoutingContext context : List.of(PINNED, FOLLOWING)) {
            assertThat(context.inCallback(null, "s0", false, REFUSE)).isSameAs(context);
            assertThat(context.inCallback(PUSHED, "s0", false, REFUSE)).isSameAs(context);
            assertThat(context.inCallback(ELSEWHERE, "s0", false, REFUSE)).isEqualTo(RoutingContext.ROOT);
            assertThat(context.inCallback(null, "s0", true, rules(true))).isEqualTo(RoutingContext.ROOT);
        }
    }

    @Test
    void aSchemaToolStaysOneWhateverItCalls() {
        assertThat(TOOL.pinnedTo("s1", null).mode()).isEqualTo(Mode.TOOL);
        assertThat(TOOL.unpinned()).isSameAs(TOOL);
        assertThat(TOOL.following(null, true, REFUSE)).isSameAs(TOOL);
        assertThat(TOOL.inCallback(ELSEWHERE, null, true, REFUSE)).isSameAs(TOOL);
    }

    @Test
    void aContextIsPoppedWhenItsWorkFails() {
        ThreadState thread = new ThreadState();
        assertThatIllegalStateException()
                .isThrownBy(() -> thread.within(PINNED, () -> {
                    assertThat(thread.within(FOLLOWING, () -> thread.context)).isSameAs(FOLLOWING);
                    assertThat(thread.context).isSameAs(PINNED);
                    throw new IllegalStateException();
                }));
        assertThat(thread.context).isSameAs(RoutingContext.ROOT);
    }

    @Test
    void anAnnouncementServesOnlyTheNextStatement() {
        ThreadState thread = new ThreadState();
        thread.next = new ThreadState.NextStatement("select 1", Tables.HOME);
        assertThat(thread.takeTables("select 1")).isEqualTo(Tables.HOME);
        assertThat(thread.takeTables("select 1")).isEqualTo(Tables.UNKNOWN);
        thread.next = new ThreadState.NextStatement("select 1", Tables.HOME);
        assertThat(thread.takeTables("select 2")).isEqualTo(Tables.UNKNOWN);
        assertThat(thread.takeTables("select 1")).isEqualTo(Tables.UNKNOWN);
    }
}
