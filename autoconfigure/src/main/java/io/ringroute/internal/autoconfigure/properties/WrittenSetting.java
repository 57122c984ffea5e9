package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.Secrets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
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

    SetupException mistake(String problem, String remedy) {
        return new SetupException(this + " " + problem, remedy);
    }

    @Nullable
    TextResourceOrigin origin() {
        return OriginLookup.getOrigin(source, name) instanceof TextResourceOrigin text ? text : null;
    }

    /** The name and where it is written. A missing space in YAML can put a URL in the name, so the name is scrubbed. */
    @Override
    public String toString() {
        TextResourceOrigin origin = origin();
        String place = origin != null ? origin.toString() : isVariable() ? "an environment variable" : source.getName();
        return KeyText.printable(Secrets.scrub(name) + " (" + place + ")");
    }
}
