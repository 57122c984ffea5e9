package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.util.unit.DataSize;

/** Refuses settings that Boot's binder would ignore or alter in silence, because either can change placement. */
final class SettingsCheck {

    private static final Log LOG = LogFactory.getLog(SettingsCheck.class);

    private final Setting.Group root = Setting.root();

    /** The shard names that sources other than variables spell out, by their uniform form. */
    private final Map<String, String> spellings = new HashMap<>();

    private final Environment environment;

    private SettingsCheck(Environment environment) {
        this.environment = environment;
    }

    static void run(Environment environment) {
        if (environment instanceof ConfigurableEnvironment sources) {
            SettingsCheck check = new SettingsCheck(environment);
            List<WrittenSetting> all = WrittenSetting.allIn(sources);
            all.stream().filter(each -> !each.isVariable()).forEach(check::check);
            all.stream().filter(WrittenSetting::isVariable).forEach(check::check);
        }
    }

    private void check(WrittenSetting written) {
        check(written, root, 1);
    }

    private void check(WrittenSetting written, Setting setting, int at) {
        if (at == written.words().size()) {
            checkValue(written, setting);
        } else if (setting instanceof Setting.Group group) {
            checkMember(written, group, at);
        } else if (setting instanceof Setting.Shards shards) {
            check(written, shards.shard(), afterShardName(written, at));
        } else if (setting instanceof Setting.ListOf list) {
            if (!written.words().get(at).matches("\\[?\\d+]?")) {
                throw written.mistake(
                        "treats a list as a map.", "Start each entry with '- ' in YAML, or number it from [0].");
            }
            check(written, list.element(), at + 1);
        } else if (setting instanceof Setting.Value) {
            throw written.mistake(
                    "is not a Ringroute setting.", "Give '" + written.words().get(at - 1) + "' a plain value.");
        }
    }

    private void checkValue(WrittenSetting written, Setting setting) {
        Setting leaf = setting instanceof Setting.ListOf list ? list.element() : setting;
        if (leaf instanceof Setting.Value value) {
            written.checkUnaltered(value.type());
            checkUnit(written, value.type());
        } else if (!Objects.toString(written.value(), "").isEmpty()) {
            throw written.mistake(
                    "has a value, but is a group of settings.",
                    leaf instanceof Setting.Group group
                            ? "Put the value under one of " + group.members().keySet() + "."
                            : "Put each value under a name of its own.");
        }
    }

    /** Boot reads a bare number as milliseconds or bytes. So few of either cannot be what was meant. */
    private void checkUnit(WrittenSetting written, Class<?> type) {
        if (type != Duration.class && type != DataSize.class) {
            return;
        }
        String text =
                environment.resolvePlaceholders(String.valueOf(written.value())).strip();
        boolean time = type == Duration.class;
        if (text.matches(time ? "[1-9]\\d?" : "[1-9]\\d{0,2}")) {
            throw written.mistake(
                    "has no unit, so it means " + text + (time ? " milliseconds" : " bytes") + ", too few to work.",
                    "Add the unit, as in " + text + (time ? "s." : "MB."));
        }
    }

    private void checkMember(WrittenSetting written, Setting.Group group, int at) {
        int last = written.isVariable() ? written.words().size() : at + 1;
        for (int end = at + 1; end <= last; end++) {
            for (Map.Entry<String, Setting> member : group.members().entrySet()) {
                if (Setting.uniform(member.getKey()).equals(joined(written, at, end))) {
                    check(written, member.getValue(), end);
                    return;
                }
            }
        }
        Optional<String> meant = nearest(group.members().keySet(), joined(written, at, at + 1))
                .or(() -> nearest(group.members().keySet(), joined(written, at, last)));
        // Scripts and other programs set these too, as in RINGROUTE_VERSION.
        boolean shared = written.isVariable()
                || written.source().getName().equals(StandardEnvironment.SYSTEM_PROPERTIES_PROPERTY_SOURCE_NAME);
        if (shared && at == 1 && meant.isEmpty()) {
            LOG.warn(written + " is not a Ringroute setting, and is ignored.");
            return;
        }
        String remedy = meant.map(name -> "Did you mean '" + name + "'?")
                .orElse("The settings at that level are " + group.members().keySet() + ".");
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
        String name = PlacementSettings.checkName(word.replaceFirst("^\\[(.*)]$", "$1"));
        String other = spellings.put(Setting.uniform(name), name);
        if (other != null && !other.equals(name)) {
            throw new SetupException(
                    "The shard names " + KeyText.quote(other) + " and " + KeyText.quote(name)
                            + " differ only in hyphens, so Spring Boot would give both the same settings.",
                    "Spell the name in one way, or rename one of the shards.");
        }
        return at + 1;
    }

    private static String joined(WrittenSetting written, int from, int to) {
        return Setting.uniform(String.join("", written.words().subList(from, to)));
    }

    /** The name that one slip of the finger, or two in a long name, would turn into this. */
    private static Optional<String> nearest(Collection<String> names, String given) {
        return names.stream()
                .filter(name -> distance(Setting.uniform(name), given) <= (given.length() > 5 ? 2 : 1))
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
