package io.ringroute.internal.jdbc.catalog.live;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;
import org.springframework.util.ResourceUtils;

/**
 * Recognises a library's own tables without a list of names: the library is on the stack of the statement, and its jar
 * has a script that creates them.
 */
final class LibraryScripts {

    private static final Log LOG = LogFactory.getLog(LibraryScripts.class);

    /** A library's classes and scripts share this many segments, as in org.quartz.impl. */
    private static final int LIBRARY_SEGMENTS = 3;

    private static final Pattern CREATE = Pattern.compile(
            "\\bcreate\\s+(?:table|sequence)\\s+(?:if\\s+not\\s+exists\\s+)?[\"`]?(\\w+)", Pattern.CASE_INSENSITIVE);

    private static final Pattern WORD = Pattern.compile("\\w+");

    /** The beginnings of the packages that are no library's: the JDK's, and those of the application's own makers. */
    private final List<String> others;

    private final Map<String, Set<String>> tablesByPackage = new ConcurrentHashMap<>();

    LibraryScripts(List<String> applicationPackages) {
        others = Stream.concat(
                        Stream.of("java.", "jdk.", "sun.", "io.ringroute."),
                        applicationPackages.stream().map(name -> firstSegments(name, 2) + "."))
                .toList();
    }

    /** The tables and sequences of the calling library that has this table, in lower case. Empty if no caller has it. */
    Set<String> siblingsOf(String table) {
        return ofCaller(names -> names.contains(table.toLowerCase(Locale.ROOT)));
    }

    /** The same, for the calling library of which the SQL names a table or a sequence. */
    Set<String> namedIn(String sql) {
        return ofCaller(names -> !names.isEmpty()
                && WORD.matcher(sql)
                        .results()
                        .anyMatch(word -> names.contains(word.group().toLowerCase(Locale.ROOT))));
    }

    private Set<String> ofCaller(Predicate<Set<String>> test) {
        return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
                .walk(frames -> frames.map(StackWalker.StackFrame::getDeclaringClass)
                        .filter(type -> type.getPackageName().contains(".")
                                && others.stream().noneMatch(type.getName()::startsWith))
                        .map(type -> tablesByPackage.computeIfAbsent(
                                firstSegments(type.getPackageName(), LIBRARY_SEGMENTS),
                                root -> tablesUnder(root, type)))
                        .filter(test)
                        .findFirst()
                        .orElse(Set.of()));
    }

    private static Set<String> tablesUnder(String root, Class<?> type) {
        Set<String> tables = new HashSet<>();
        try {
            for (Resource script : new PathMatchingResourcePatternResolver(type.getClassLoader())
                    .getResources("classpath*:" + root.replace('.', '/') + "/**/*.sql")) {
                if (ResourceUtils.isJarURL(script.getURL())) {
                    CREATE.matcher(script.getContentAsString(StandardCharsets.ISO_8859_1))
                            .results()
                            .forEach(found -> tables.add(found.group(1).toLowerCase(Locale.ROOT)));
                }
            }
        } catch (IOException unreadable) {
            LOG.debug("The scripts of " + root + " could not be read.", unreadable);
        }
        return tables;
    }

    private static String firstSegments(String name, int count) {
        return Stream.of(name.split("\\.")).limit(count).collect(Collectors.joining("."));
    }
}
