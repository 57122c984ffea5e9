package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.Secrets;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.origin.OriginLookup;
import org.springframework.boot.origin.TextResourceOrigin;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * A property under {@code ringroute} as its source has it, before Boot's binder relaxes its name or converts its value.
 *
 * @param words the parts of its name, where an index keeps its brackets
 */
record WrittenSetting(PropertySource<?> source, String name, List<String> words) {

    private static final Pattern WORD = Pattern.compile("\\[[^]]*]|[^.\\[]+");
    private static final Pattern VARIABLE_WORD = Pattern.compile("[^_]+");
    private static final Pattern YAML_TOKEN = Pattern.compile("(?:[&!]\\S+\\s+)*([^\\s,\\]}]*)");

    private static final Set<String> GROUPS_WITH_KEYS = Set.of("pins", "splits", "ranges");
    private static final Pattern TYPOGRAPHIC_QUOTE = Pattern.compile("[\\p{Pi}\\u201E]");
    private static final Pattern QUOTED_OR_PADDED = Pattern.compile("[\"'\\p{Pi}\\u201E].*[\"'\\p{Pi}\\p{Pf}]|.*\\h");

    /** What Kubernetes sets for each service, which may well be called ringroute-mongodb. */
    private static final Pattern SERVICE_LINK = Pattern.compile(".*_(SERVICE_HOST|SERVICE_PORT_.*|PORT|PORT_\\d+_.*)");

    static List<WrittenSetting> allIn(ConfigurableEnvironment environment) {
        List<WrittenSetting> all = new ArrayList<>();
        for (PropertySource<?> source : environment.getPropertySources()) {
            if (source instanceof EnumerablePropertySource<?> listable) {
                for (String name : listable.getPropertyNames()) {
                    if (name.toLowerCase(Locale.ROOT).startsWith("ringroute")
                            && !SERVICE_LINK.matcher(name).matches()) {
                        all.add(new WrittenSetting(source, name, words(source, name)));
                    }
                }
            }
        }
        all.removeIf(each -> each.words.size() < 2 || !each.words.get(0).equalsIgnoreCase("ringroute"));
        return all;
    }

    private static List<String> words(PropertySource<?> source, String name) {
        Matcher words =
                isVariable(source, name) ? VARIABLE_WORD.matcher(name.toLowerCase(Locale.ROOT)) : WORD.matcher(name);
        return words.results().map(MatchResult::group).toList();
    }

    /** Whether it is an environment variable, where an underscore stands for a dot or for a hyphen. */
    boolean isVariable() {
        return isVariable(source, name);
    }

    private static boolean isVariable(PropertySource<?> source, String name) {
        return source instanceof SystemEnvironmentPropertySource && !name.contains(".");
    }

    @Nullable
    Object value() {
        return source.getProperty(name);
    }

    /** Refuses a value that its file's format has turned into another. The value may be secret, so it is not shown. */
    void checkUnaltered(Class<?> type) {
        TextResourceOrigin origin = origin();
        String file = origin == null || origin.getResource() == null
                ? ""
                : String.valueOf(origin.getResource().getFilename());
        Object value = value();
        if (origin != null && isYaml(file) && (!(value instanceof String) || value.equals(""))) {
            String token = tokenAt(origin);
            boolean altered = type == String.class
                    ? !token.isEmpty() && !token.matches("[\"'|>\\[].*") && !token.equals(String.valueOf(value))
                    : token.matches("0\\d+");
            if (altered) {
                throw mistake(
                        "is read by YAML as a number, a boolean or null, and so loses its spelling: 007 would become 7, 010 would become 8, and no would become false.",
                        "Put the value in quotes.");
            }
        } else if (file.endsWith(".properties") && value instanceof String text && isMisreadUtf8(text)) {
            throw mistake(
                    "is written in UTF-8, but Spring Boot reads a properties file as ISO-8859-1, which makes it another text.",
                    "Write characters beyond ASCII as escapes, such as \\u00fc, or move the setting to YAML.");
        }
        if (value instanceof String text && GROUPS_WITH_KEYS.contains(Setting.uniform(words.get(1)))) {
            checkNoStrayMarks(text, origin, file);
        }
    }

    /** Quotes or a space that become part of a key make it another, so that its pin, say, would have no effect. */
    private void checkNoStrayMarks(String text, @Nullable TextResourceOrigin origin, String file) {
        boolean stray = (origin != null && isYaml(file))
                ? TYPOGRAPHIC_QUOTE.matcher(text).lookingAt()
                        && TYPOGRAPHIC_QUOTE.matcher(tokenAt(origin)).lookingAt()
                : (isVariable() || file.endsWith(".properties"))
                        && QUOTED_OR_PADDED.matcher(text).matches();
        if (stray) {
            throw mistake(
                    "has quotes around it, or a space at its end, which would be part of the value.",
                    "Remove them. A key that really has them goes in a YAML file, inside straight quotes.");
        }
    }

    private static boolean isYaml(String file) {
        return file.endsWith(".yaml") || file.endsWith(".yml");
    }

    SetupException mistake(String problem, String remedy) {
        return new SetupException(this + " " + problem, remedy);
    }

    private @Nullable TextResourceOrigin origin() {
        return OriginLookup.getOrigin(source, name) instanceof TextResourceOrigin text ? text : null;
    }

    /** The value as the file spells it, or nothing if the file cannot be read again. */
    private static String tokenAt(TextResourceOrigin origin) {
        TextResourceOrigin.Location location = origin.getLocation();
        if (origin.getResource() == null || location == null) {
            return "";
        }
        try (BufferedReader file = new BufferedReader(
                new InputStreamReader(origin.getResource().getInputStream(), StandardCharsets.UTF_8))) {
            String line = file.lines().skip(location.getLine()).findFirst().orElse("");
            line = line.replaceFirst("^\\uFEFF", "");
            Matcher token = YAML_TOKEN.matcher(line.substring(line.offsetByCodePoints(0, location.getColumn())));
            return token.lookingAt() ? token.group(1) : "";
        } catch (IOException | IndexOutOfBoundsException changedSince) {
            return "";
        }
    }

    private static boolean isMisreadUtf8(String text) {
        String asUtf8 = new String(text.getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.UTF_8);
        return !asUtf8.equals(text)
                && new String(asUtf8.getBytes(StandardCharsets.UTF_8), StandardCharsets.ISO_8859_1).equals(text);
    }

    /** Its name and place. A missing space in YAML can put a URL in the name, so that is scrubbed too. */
    @Override
    public String toString() {
        TextResourceOrigin origin = origin();
        String place = origin != null ? origin.toString() : isVariable() ? "an environment variable" : source.getName();
        return KeyText.printable(Secrets.scrub(name) + " (" + place + ")");
    }
}
