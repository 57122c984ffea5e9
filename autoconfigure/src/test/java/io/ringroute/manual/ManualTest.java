package io.ringroute.manual;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The manual shows only code that is compiled. */
class ManualTest {

    @Test
    void theAdoptionPageShowsTheExamples() throws IOException {
        String compiled = squeezed(textOf("../examples", "java|yaml|xml"));

        assertThat(blocks(textOf("../docs/adopting.md", "md"), "java|yaml|xml"))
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
