package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.text.walk.Term;
import io.ringroute.internal.key.KeyFilter;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A {@link KeyFilter} that waits for the parameters. */
sealed interface KeyCondition {

    KeyCondition ANY = new All(List.of());

    KeyFilter filter(Parameters parameters);

    /** The number of values in it, which is the measure of its memory and of its cost at each execution. */
    long size();

    /** One slot of a key, and how its column's values become text. */
    record Slot(int number, String family, Function<@Nullable Object, @Nullable String> texts) {}

    record Among(Slot slot, List<Term.Value> values) implements KeyCondition {

        @Override
        public KeyFilter filter(Parameters parameters) {
            if (values.size() == 1 && !(values.get(0) instanceof Term.Elements)) {
                String text = textOf(Values.of(values.get(0), parameters, slot.family()));
                return text == null ? KeyFilter.ANY : KeyFilter.equalTo(slot.number(), text);
            }
            List<@Nullable Object> given = new ArrayList<>();
            for (Term.Value value : values) {
                if (value instanceof Term.Elements elements) {
                    given.addAll(Values.elementsOf(elements.array(), parameters, slot.family()));
                } else {
                    given.add(Values.of(value, parameters, slot.family()));
                }
            }
            Set<String> texts = new HashSet<>();
            for (Object value : given) {
                String text = textOf(value);
                if (text != null) {
                    texts.add(text);
                } else if (value != null) {
                    return KeyFilter.ANY;
                }
            }
            return KeyFilter.in(slot.number(), texts);
        }

        private @Nullable String textOf(@Nullable Object value) {
            return Parameters.UNKNOWN.equals(value) ? null : slot.texts().apply(value);
        }

        @Override
        public long size() {
            return values.size();
        }
    }

    record All(List<KeyCondition> parts) implements KeyCondition {

        @Override
        public KeyFilter filter(Parameters parameters) {
            KeyFilter filter = KeyFilter.ANY;
            for (KeyCondition part : parts) {
                filter = filter.and(part.filter(parameters));
            }
            return filter;
        }

        @Override
        public long size() {
            return parts.stream().mapToLong(KeyCondition::size).sum();
        }
    }

    record Any(List<KeyCondition> parts) implements KeyCondition {

        @Override
        public KeyFilter filter(Parameters parameters) {
            return KeyFilter.anyOf(
                    parts.stream().map(part -> part.filter(parameters)).toList());
        }

        @Override
        public long size() {
            return parts.stream().mapToLong(KeyCondition::size).sum();
        }
    }

    static KeyCondition all(List<KeyCondition> parts) {
        List<KeyCondition> limiting =
                parts.stream().filter(part -> !ANY.equals(part)).toList();
        return limiting.size() == 1 ? limiting.get(0) : new All(limiting);
    }

    static KeyCondition any(List<KeyCondition> parts) {
        if (parts.isEmpty() || parts.contains(ANY)) {
            return ANY;
        }
        return parts.size() == 1 ? parts.get(0) : new Any(List.copyOf(parts));
    }
}
