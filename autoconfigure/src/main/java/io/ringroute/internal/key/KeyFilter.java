package io.ringroute.internal.key;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a query says about the key: a set of keys that includes every one it can match. The set may be too wide, never
 * too narrow. A slot is a position in {@link KeyDefinition#fields()}.
 */
public final class KeyFilter {

    /** Past this many alternatives, {@link #and} keeps one side instead of multiplying them out. */
    private static final int MAX_PRODUCT = 10_000;

    private static final Term OPEN = new Term(Map.of(), List.of());

    public static final KeyFilter ANY = new KeyFilter(List.of(OPEN));
    public static final KeyFilter NONE = new KeyFilter(List.of());

    /** Bounds on a one-part key, as key texts of the given type. The lower one is inclusive. */
    public record Bounds(
            KeyType type, @Nullable String lowest, @Nullable String highest, boolean highestIncluded) {}

    /** One alternative: the texts that some slots are limited to, and bounds that all hold. */
    public record Term(Map<Integer, Set<String>> slots, List<Bounds> bounds) {

        private @Nullable Term and(Term other) {
            Map<Integer, Set<String>> both = new HashMap<>(slots);
            for (Map.Entry<Integer, Set<String>> slot : other.slots.entrySet()) {
                if (both.merge(slot.getKey(), slot.getValue(), Term::common).isEmpty()) {
                    return null;
                }
            }
            return new Term(
                    both, Stream.concat(bounds.stream(), other.bounds.stream()).toList());
        }

        private static Set<String> common(Set<String> left, Set<String> right) {
            return left.size() > right.size()
                    ? common(right, left)
                    : left.stream().filter(right::contains).collect(Collectors.toSet());
        }
    }

    private final List<Term> terms;

    private KeyFilter(List<Term> terms) {
        this.terms = terms;
    }

    public static KeyFilter equalTo(int slot, String text) {
        return in(slot, Set.of(text));
    }

    public static KeyFilter in(int slot, Set<String> texts) {
        return texts.isEmpty() ? NONE : new KeyFilter(List.of(new Term(Map.of(slot, texts), List.of())));
    }

    /** Use this only where the store orders the values as {@link KeyType#compare} does. */
    public static KeyFilter within(Bounds bounds) {
        return new KeyFilter(List.of(new Term(Map.of(), List.of(bounds))));
    }

    public static KeyFilter of(Key key) {
        KeyFilter filter = ANY;
        for (int slot = 0; slot < key.parts().size(); slot++) {
            filter = filter.and(equalTo(slot, key.parts().get(slot)));
        }
        return filter;
    }

    public static KeyFilter anyOf(List<KeyFilter> alternatives) {
        return alternatives.contains(ANY)
                ? ANY
                : new KeyFilter(alternatives.stream()
                        .flatMap(each -> each.terms.stream())
                        .toList());
    }

    public KeyFilter and(KeyFilter other) {
        if (this == ANY || other == ANY) {
            return this == ANY ? other : this;
        }
        if (Math.min(terms.size(), other.terms.size()) > 1 && (long) terms.size() * other.terms.size() > MAX_PRODUCT) {
            return terms.size() < other.terms.size() ? this : other;
        }
        List<Term> product = new ArrayList<>();
        for (Term left : terms) {
            for (Term right : other.terms) {
                Term both = left.and(right);
                if (both != null) {
                    product.add(both);
                }
            }
        }
        return new KeyFilter(product);
    }

    public List<Term> terms() {
        return terms;
    }

    /** Whether every alternative lists the texts of each of the key's parts. */
    public boolean limitsAll(int parts) {
        for (Term term : terms) {
            for (int slot = 0; slot < parts; slot++) {
                if (!term.slots().containsKey(slot)) {
                    return false;
                }
            }
        }
        return true;
    }

    /** The one text that the slot can have, or null if it can have several or none. */
    public @Nullable String soleValue(int slot) {
        String sole = null;
        for (Term term : terms) {
            Set<String> texts = term.slots().get(slot);
            if (texts == null || texts.size() != 1 || (sole != null && !texts.contains(sole))) {
                return null;
            }
            sole = texts.iterator().next();
        }
        return sole;
    }

    /** The text of the one key that can match, or null. */
    public @Nullable String soleKey(int parts) {
        String key = soleValue(0);
        for (int slot = 1; slot < parts && key != null; slot++) {
            String part = soleValue(slot);
            key = part == null ? null : key + KeyText.SEPARATOR + part;
        }
        return key;
    }
}
