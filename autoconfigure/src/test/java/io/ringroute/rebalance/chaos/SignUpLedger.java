package io.ringroute.rebalance.chaos;

import static io.ringroute.signup.SignUpApp.NONE;
import static io.ringroute.signup.SignUpApp.TAKEN;
import static java.util.stream.Collectors.groupingBy;

import io.ringroute.PartitionResolver;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Stream;
import org.springframework.jdbc.core.RowMapper;

/** Makes sign-ups and changes of plans, keeps what is known of each, and compares that with the shards' own rows. */
final class SignUpLedger {

    /** One transaction. The e-mail is null for a change of plans. */
    static final class Call {
        final String token;
        final String email;

        /** Null while the call runs. */
        volatile String answer;

        /** Whether it must have committed, or null if either outcome is right. */
        volatile Boolean committed;

        private Call(String token, String email) {
            this.token = token;
            this.email = email;
        }

        boolean failed() {
            return answer.startsWith(Node.FAILED);
        }

        @Override
        public String toString() {
            return token + " (" + email + ", answered " + answer + ")";
        }
    }

    private record Row(String shard, long id, String token, String detail) {}

    final Map<String, Call> calls = new ConcurrentHashMap<>();
    private final List<String> errors = new CopyOnWriteArrayList<>();
    private final List<Call> signedUp = new CopyOnWriteArrayList<>();
    private final AtomicInteger tokens = new AtomicInteger();

    /** With a null e-mail, a new one is used. */
    Call newSignUp(String email) {
        String token = "c" + tokens.incrementAndGet();
        return remember(new Call(token, email == null ? token + "@example.org" : email));
    }

    Call newPlanChange() {
        return remember(new Call("p" + tokens.incrementAndGet(), null));
    }

    private Call remember(Call call) {
        calls.put(call.token, call);
        return call;
    }

    Call send(Node node, Call call) {
        return send(node, call, NONE, NONE);
    }

    /** Has the call stop at the step of its commit, if it writes to the shard. */
    Call send(Node node, Call call, String step, String shard) {
        call.answer = node.ask(
                call.email == null
                        ? String.join("/", "plan", call.token, step)
                        : String.join("/", "signup", call.token, call.email, step, shard));
        if (!call.failed()) {
            expect(call, !call.answer.equals(TAKEN));
            if (call.committed && call.email != null) {
                signedUp.add(call);
            }
        }
        return call;
    }

    synchronized void expect(Call call, boolean committed) {
        if (call.committed != null && call.committed != committed) {
            errors.add("Answered against its outcome: " + call);
        }
        call.committed = committed;
    }

    /** One call of the load that goes on beside the faults. */
    void callAtRandom(Node node, Random random) {
        Call earlier = signedUp.isEmpty() ? null : signedUp.get(random.nextInt(signedUp.size()));
        int kind = earlier == null ? 0 : random.nextInt(10);
        if (kind < 3) {
            send(node, newSignUp(null));
        } else if (kind < 6) {
            send(node, newSignUp(earlier.email));
        } else if (kind < 9) {
            logIn(node, earlier.email, earlier.token);
        } else {
            send(node, newPlanChange());
        }
    }

    void logIn(Node node, String email, String token) {
        String found = node.ask("login/" + email);
        if (!found.startsWith(Node.FAILED) && !found.equals(token)) {
            errors.add("Wrong login: " + email + " gave " + found + ", not " + token);
        }
    }

    /** Looks in each shard directly, while nothing runs, and returns all that has been wrong. */
    List<String> audit(SqlServers shards, PartitionResolver ring, List<String> inUse) {
        List<Row> tenants = rows(shards, SqlServers.NAMES, "id, token, id from tenant");
        List<Row> accounts = rows(shards, SqlServers.NAMES, "id, token, email from account");
        List<Row> mails = rows(shards, SqlServers.NAMES, "id, token, id from mail");
        List<Row> plans = rows(shards, inUse, "id, token, note from plan");

        Stream.of(tenants, accounts, mails).forEach(table -> findRepeats("Repeated id", table, Row::id));
        findRepeats("Repeated e-mail", accounts, Row::detail);
        tenants.stream()
                .filter(row -> !ring.resolveForCreate(row.id).equals(row.shard))
                .forEach(row -> errors.add("Misplaced: " + row));
        plans.stream().collect(groupingBy(row -> row.id + " " + row.token + " " + row.detail)).values().stream()
                .filter(copies -> copies.size() != inUse.size())
                .forEach(copies -> errors.add("Differing reference row: " + copies));

        Map<String, List<Row>> byToken =
                Stream.of(tenants, accounts, mails, plans).flatMap(List::stream).collect(groupingBy(Row::token));
        Map<String, List<Row>> byEmail = accounts.stream().collect(groupingBy(Row::detail));
        for (Call call : calls.values()) {
            List<Row> found = byToken.getOrDefault(call.token, List.of());
            if (call.email != null && !found.isEmpty() && found.size() != 3) {
                errors.add("Half-made sign-up: " + call + " has " + found);
            } else if (call.committed != null && call.committed == found.isEmpty()) {
                errors.add((call.committed ? "Lost: " : "Not rolled back: ") + call);
            } else if (call.answer.equals(TAKEN) && !byEmail.containsKey(call.email)) {
                errors.add("Refused although the e-mail is free: " + call);
            } else if (!call.failed() && call.committed && !call.answer.equals("" + found.get(0).id)) {
                errors.add("Stored under another id: " + call + " has " + found);
            }
        }
        return errors;
    }

    private void findRepeats(String error, List<Row> rows, Function<Row, Object> value) {
        rows.stream().collect(groupingBy(value)).values().stream()
                .filter(same -> same.size() > 1)
                .forEach(same -> errors.add(error + ": " + same));
    }

    private static List<Row> rows(SqlServers shards, List<String> names, String columns) {
        List<Row> rows = new ArrayList<>();
        for (String shard : names) {
            RowMapper<Row> mapper = (row, n) -> new Row(shard, row.getLong(1), row.getString(2), row.getString(3));
            rows.addAll(shards.direct(shard).query("select " + columns, mapper));
        }
        return rows;
    }
}
