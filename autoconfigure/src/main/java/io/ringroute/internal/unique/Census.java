package io.ringroute.internal.unique;

import io.ringroute.internal.key.KeyText;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** One reading of every unique value, which adds missing claims, corrects outdated ones, and finds clashes and unused claims. */
final class Census<I extends ClaimStore.Index> {

    private static final int MAX_SWEPT = 100_000;
    private static final int MAX_LISTED = 1000;
    private static final Pattern SECRET = Pattern.compile("(?i)token|secret|passw|credential|session|key|hash");

    private final ClaimStore<I> store;

    /** Claims from before the first record was read, for which no record has been found yet. */
    private final Map<String, Long> unused;

    private final String sweptTo;
    private final Map<String, String> clashes = new TreeMap<>();
    private boolean hasMoreClashes;

    /** @param after the digest up to which earlier censuses have looked for unused claims */
    Census(ClaimStore<I> store, String after) {
        this.store = store;
        unused = store.stampsAfter(after, MAX_SWEPT);
        sweptTo = unused.size() < MAX_SWEPT ? "" : Collections.max(unused.keySet());
        store.awaitWrites();
    }

    /** Returns how many values had no claim. */
    int takeIn(I index, Collection<String> shards) {
        int[] taken = {0};
        for (String shard : shards) {
            store.scan(index, shard, values -> taken[0] += takeIn(index, shard, values));
        }
        return taken[0];
    }

    private int takeIn(I index, String shard, List<Value> values) {
        List<String> digests =
                values.stream().map(Value::digest).distinct().sorted().toList();
        digests.forEach(unused::remove);
        Map<String, String> named = store.shardsOf(digests);
        List<String> missing =
                digests.stream().filter(digest -> !named.containsKey(digest)).toList();
        int added = missing.isEmpty() ? 0 : store.add(missing, shard);
        Map<String, String> now = added == missing.size() ? named : store.shardsOf(digests);
        List<Value> elsewhere = values.stream()
                .filter(value -> !now.getOrDefault(value.digest(), shard).equals(shard))
                .toList();
        List<List<String>> holders = elsewhere.isEmpty() ? List.of() : store.holdersOf(index, elsewhere);
        for (int i = 0; i < elsewhere.size(); i++) {
            Value value = elsewhere.get(i);
            List<String> found = holders.get(i);
            if (!found.isEmpty()) {
                store.redirect(value.digest(), found.size() == 1 ? found.get(0) : Claims.SEVERAL);
            }
            if (found.size() > 1 && clashes.size() < MAX_LISTED) {
                clashes.putIfAbsent(
                        value.digest(), describe(index) + " has " + show(index, value) + " on shards " + found + ".");
            } else if (found.size() > 1) {
                hasMoreClashes = true;
            }
        }
        return added;
    }

    static String describe(ClaimStore.Index index) {
        return index.dataset().label() + " (" + index.fields() + "), index '" + index.name() + "',";
    }

    /** A unique value may be a credential, of which only enough is shown to find its records. */
    private static String show(ClaimStore.Index index, Value value) {
        boolean secret = SECRET.matcher(index.fields()).find();
        return value.parts().stream()
                .map(index::show)
                .map(text -> KeyText.quote(secret ? text.substring(0, Math.min(4, text.length() / 4)) + "..." : text))
                .collect(Collectors.joining(", "));
    }

    List<String> clashes() {
        List<String> lines = new ArrayList<>(clashes.values().stream().sorted().toList());
        if (hasMoreClashes) {
            lines.add("There are more, which will be listed when these are gone.");
        }
        return lines;
    }

    /** Only after every index has been read, with no move in between. Returns where the next census goes on. */
    String sweep() {
        store.delete(unused);
        return sweptTo;
    }
}
