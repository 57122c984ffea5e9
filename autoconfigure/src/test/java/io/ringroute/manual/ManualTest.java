package io.ringroute.manual;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The manual shows only code that is compiled, and its links lead somewhere. */
class ManualTest {

    @ParameterizedTest
    @ValueSource(strings = {"guide", "adopting"})
    void theWalkThroughsShowTheExamples(String page) throws IOException {
        String compiled = squeezed(textOf("../examples", "java|yaml|xml"));

        assertThat(blocks(textOf("../docs/" + page + ".md", "md"), "java|yaml|xml"))
                .isNotEmpty()
                .allMatch(compiled::contains);
    }

    @Test
    void everyPagesJavaIsCompiled() throws IOException {
        String compiled = squeezed(textOf("../examples", "java") + textOf("src/test/java/io/ringroute/manual", "java"));

        assertThat(blocks(textOf("../README.md", "md") + textOf("../docs", "md"), "java"))
                .isNotEmpty()
                .allMatch(compiled::contains);
    }

    @Test
    void everyLinkLeadsToAFileAndAHeading() throws IOException {
        List<Path> pages = new ArrayList<>(List.of(Path.of("../README.md"), Path.of("../sample-app/README.md")));
        try (Stream<Path> files = Files.walk(Path.of("../docs"))) {
            files.filter(file -> file.toString().endsWith(".md")).forEach(pages::add);
        }
        for (Path page : pages) {
            for (MatchResult link : Pattern.compile("]\\((?!http)([^)#]*)#?([^)]*)\\)")
                    .matcher(Files.readString(page))
                    .results()
                    .toList()) {
                Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                assertThat(target).as("a link in %s", page).exists();
                if (!link.group(2).isEmpty()) {
                    assertThat(anchorsOf(target)).as("a link in %s", page).contains(link.group(2));
                }
            }
        }
    }

    @Test
    void theErrorsPageHasEveryException() throws IOException {
        try (Stream<Path> api = Files.list(Path.of("src/main/java/io/ringroute"))) {
            assertThat(anchorsOf(Path.of("../docs/errors.md")))
                    .containsAll(api.map(file -> file.getFileName()
                                    .toString()
                                    .toLowerCase(Locale.ROOT)
                                    .replace(".java", ""))
                            .filter(name -> name.endsWith("exception"))
                            .toList());
        }
    }

    private static List<String> anchorsOf(Path page) throws IOException {
        return Files.readAllLines(page).stream()
                .filter(line -> line.matches("#+ .*"))
                .map(line -> line.toLowerCase(Locale.ROOT)
                        .replaceAll("[^a-z0-9 _-]", "")
                        .strip()
                        .replace(' ', '-'))
                .toList();
    }

    private static String textOf(String fileOrFolder, String endings) throws IOException {
        StringBuilder text = new StringBuilder();
        try (Stream<Path> files = Files.walk(Path.of(fileOrFolder))) {
            for (Path file : files.filter(each -> each.toString().matches(".*\\.(" + endings + ")"))
                    .toList()) {
                text.append(Files.readString(file));
            }
        }
        return text.toString();
    }

    private static Stream<String> blocks(String markdown, String languages) {
        return Pattern.compile("```(?:" + languages + ")(.*?)```", Pattern.DOTALL)
                .matcher(markdown)
                .results()
                .map(block -> squeezed(block.group(1)));
    }

    /** The formatter breaks lines in its own places. */
    private static String squeezed(String code) {
        return code.replaceAll("\\s+", "");
    }
}
