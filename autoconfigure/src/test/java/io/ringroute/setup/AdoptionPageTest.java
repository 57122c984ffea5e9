package io.ringroute.setup;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AdoptionPageTest {

    @Test
    void itsCodeIsThatOfTheExamples() throws IOException {
        StringBuilder examples = new StringBuilder();
        try (Stream<Path> files = Files.walk(Path.of("../examples"))) {
            for (Path file : files.filter(each -> each.toString().matches(".*\\.(java|yaml|xml)"))
                    .toList()) {
                examples.append(Files.readString(file));
            }
        }
        String compiled = squeezed(examples.toString());

        assertThat(Pattern.compile("```(?:java|yaml|xml)(.*?)```", Pattern.DOTALL)
                        .matcher(Files.readString(Path.of("../docs/adopting.md")))
                        .results()
                        .map(block -> squeezed(block.group(1))))
                .isNotEmpty()
                .allMatch(compiled::contains);
    }

    private static String squeezed(String code) {
        return code.replaceAll("\\s+", " ").strip();
    }
}
