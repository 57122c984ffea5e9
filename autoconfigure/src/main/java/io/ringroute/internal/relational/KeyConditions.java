package io.ringroute.internal.relational;

import io.ringroute.internal.key.Fields;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ObjectUtils;

/** Turns a condition on one property into a {@link KeyFilter}. A condition that is not understood matches any key. */
public final class KeyConditions {

    private final EntityTable table;
    private final String path;
    private final List<KeyProperty> slots;
    private final int[] covered;

    /** @param path a property, which may be an embedded object or an id that holds parts of the key */
    public KeyConditions(EntityTable table, String path) {
        this.table = table;
        this.path = path;
        this.slots = table.slots();
        this.covered = IntStream.range(0, slots.size())
                .filter(slot -> path.isEmpty() || (slots.get(slot).path() + ".").startsWith(path + "."))
                .toArray();
    }

    public boolean touchesKey() {
        return covered.length > 0;
    }

    public KeyFilter equalTo(@Nullable Object value) {
        KeyFilter filter = KeyFilter.ANY;
        for (int slot : covered) {
            KeyProperty property = slots.get(slot);
            boolean whole = property.path().equals(path);
            if (value == null) {
                return KeyFilter.NONE;
            }
            String text = textOf(property, whole ? value : inside(value, property));
            filter = text == null ? filter : filter.and(KeyFilter.equalTo(slot, text));
        }
        return filter;
    }

    /** The condition that the value is in a collection or an array. */
    public KeyFilter in(@Nullable Object values) {
        Iterable<?> all = values instanceof Collection<?> collection
                ? collection
                : ObjectUtils.isArray(values) ? Arrays.asList(ObjectUtils.toObjectArray(values)) : null;
        if (all == null || !touchesKey()) {
            return KeyFilter.ANY;
        }
        List<KeyFilter> alternatives = new ArrayList<>();
        all.forEach(value -> alternatives.add(equalTo(value)));
        return KeyFilter.anyOf(alternatives);
    }

    /** A null end is open. The lower end counts as included, which can only add a shard. */
    public KeyFilter between(@Nullable Object lowest, @Nullable Object highest, boolean highestIncluded) {
        if (!touchesKey() || !slots.get(0).path().equals(path) || !table.isOrdered(slots.get(0))) {
            return KeyFilter.ANY;
        }
        KeyProperty key = slots.get(0);
        return KeyFilter.within(
                new KeyFilter.Bounds(key.type(), textOf(key, lowest), textOf(key, highest), highestIncluded));
    }

    /** Null for a value of another type than the key's, which the database would convert by rules of its own. */
    private static @Nullable String textOf(KeyProperty property, @Nullable Object value) {
        if (value instanceof String text) {
            return property.type() == KeyType.STRING ? text : null;
        }
        return value != null && KeyType.of(value.getClass()) == property.type() ? KeyText.ofPart(value) : null;
    }

    private @Nullable Object inside(Object holder, KeyProperty property) {
        String attribute = property.attribute();
        return property.valueIn(
                attribute.equals(path)
                        ? holder
                        : Fields.read(holder, attribute.substring(path.isEmpty() ? 0 : path.length() + 1)));
    }
}
