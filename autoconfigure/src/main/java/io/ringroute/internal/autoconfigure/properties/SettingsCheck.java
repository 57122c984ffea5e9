package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.ShardRegistry;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.ResolvableType;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.env.StandardEnvironment;

/**
 * Refuses names that Boot's binder would ignore or alter in silence, because either can change placement. Boot's own
 * {@code NoUnboundElementsBindHandler} sees a name only after its case and other characters have been dropped.
 */
final class SettingsCheck {

    private static final Log LOG = LogFactory.getLog(SettingsCheck.class);

    /** The shard names that sources other than variables spell out, by their uniform form. */
    private final Map<String, String> spellings = new HashMap<>();

    private final Environment environment;

    private SettingsCheck(Environment environment) {
        this.environment = environment;
    }

    static void run(Environment environment) {
        if (environment instanceof ConfigurableEnvironment sources) {
            SettingsCheck check = new SettingsCheck(environment);
            // Variables come last, because they reach a shard with a hyphen only by a name that a file has spelled out.
            WrittenSetting.allIn(sources).stream()
                    .sorted(Comparator.comparing(WrittenSetting::isVariable))
                    .forEach(written -> check.check(written, Settings.ROOT, 1));
        }
    }

    /** Follows the name from its word at index {@code at}, which must be something that the type has. */
    private void check(WrittenSetting written, ResolvableType type, int at) {
        Class<?> raw = type.toClass();
        if (at == written.words().size()) {
            checkValue(written, raw == List.class ? type.getGeneric(0) : type);
        } else if (raw.isRecord()) {
            checkMember(written, Settings.in(type), at);
        } else if (raw == List.class) {
            if (!written.words().get(at).matches("\\[?\\d+]?")) {
                throw written.mistake(
                        "treats a list as a map.", "Start each entry with '- ' in YAML, or number it from [0].");
            }
            check(written, type.getGeneric(0), at + 1);
        } else if (raw != Map.class) {
            throw written.mistake(
                    "is not a Ringroute setting.", "Give '" + written.words().get(at - 1) + "' a plain value.");
        } else if (type.getGeneric(1).toClass().isRecord()) {
            // The shards. A map of plain values holds options of a library, which are checked where they are applied.
            check(written, type.getGeneric(1), afterShardName(written, at));
        }
    }

    private void checkValue(WrittenSetting written, ResolvableType type) {
        Class<?> raw = type.toClass();
        if (!raw.isRecord() && raw != Map.class) {
            ValueCheck.run(written, raw, environment);
        } else if (!Objects.toString(written.value(), "").isEmpty()) {
            throw written.mistake(
                    "has a value, but is a group of settings.",
                    raw.isRecord()
                            ? "Put the value under one of " + Settings.in(type).keySet() + "."
                            : "Put each value under a name of its own.");
        }
    }

    /** In a variable a name may span several words, as VIRTUAL_NODES does. */
    private void checkMember(WrittenSetting written, Map<String, ResolvableType> members, int at) {
        int last = written.isVariable() ? written.words().size() : at + 1;
        for (int end = at + 1; end <= last; end++) {
            for (Map.Entry<String, ResolvableType> member : members.entrySet()) {
                if (Settings.uniform(member.getKey()).equals(joined(written, at, end))) {
                    check(written, member.getValue(), end);
                    return;
                }
            }
        }
        Optional<String> meant = nearest(members.keySet(), joined(written, at, at + 1))
                .or(() -> nearest(members.keySet(), joined(written, at, last)));
        // Scripts and other programs set these too, as in RINGROUTE_VERSION.
        boolean shared = written.isVariable()
                || written.source().getName().equals(StandardEnvironment.SYSTEM_PROPERTIES_PROPERTY_SOURCE_NAME);
        if (shared && at == 1 && meant.isEmpty()) {
            LOG.warn(written + " is not a Ringroute setting, and is ignored.");
            return;
        }
        String remedy = meant.map(name -> "Did you mean '" + name + "'?")
                .orElse("The settings at that level are " + members.keySet() + ".");
        if (written.isVariable() && at == 3 && written.words().get(1).equals("shards") && meant.isEmpty()) {
            remedy += " A variable cannot bring in a shard with a hyphen in its name: name that shard in a file too.";
        }
        throw written.mistake("is not a Ringroute setting.", remedy);
    }

    /** Checks a shard's name, and returns the index of the word after it. */
    private int afterShardName(WrittenSetting written, int at) {
        if (written.isVariable()) {
            for (int end = written.words().size(); end > at + 1; end--) {
                if (spellings.containsValue(String.join("-", written.words().subList(at, end)))) {
                    return end;
                }
            }
            return at + 1;
        }
        String word = written.words().get(at);
        if (word.matches("\\[(\\d+|true|false)]")) {
            throw written.mistake(
                    "gives the shards as a list, or has a name that YAML reads as a number or a boolean.",
                    "Put each shard under its name, as in ringroute.shards.s0, and put a name such as 01 in quotes.");
        }
        String name = ShardRegistry.checkName(word.replaceFirst("^\\[(.*)]$", "$1"));
        String other = spellings.put(Settings.uniform(name), name);
        if (other != null && !other.equals(name)) {
            throw new SetupException(
                    "The shard names " + KeyText.quote(other) + " and " + KeyText.quote(name)
                            + " differ only in hyphens, so Spring Boot would give both the same settings.",
                    "Spell the name in one way, or rename one of the shards.");
        }
        return at + 1;
    }

    private static String joined(WrittenSetting written, int from, int to) {
        return Settings.uniform(String.join("", written.words().subList(from, to)));
    }

    /** The first name within one typing error of the given one, or within two if that is long. */
    private static Optional<String> nearest(Collection<String> names, String given) {
        return names.stream()
                .filter(name -> distance(Settings.uniform(name), given) <= (given.length() > 5 ? 2 : 1))
                .findFirst();
    }

    private static int distance(String left, String right) {
        int[] row = new int[right.length() + 1];
        Arrays.setAll(row, j -> j);
        for (int i = 0; i < left.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 0; j < right.length(); j++) {
                int replaced = diagonal + (left.charAt(i) == right.charAt(j) ? 0 : 1);
                diagonal = row[j + 1];
                row[j + 1] = Math.min(replaced, Math.min(row[j], diagonal) + 1);
            }
        }
        return row[right.length()];
    }
}
