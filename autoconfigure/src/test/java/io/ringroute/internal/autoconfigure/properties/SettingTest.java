package io.ringroute.internal.autoconfigure.properties;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The settings that are accepted, those that the metadata describes and those in the manual are the same. */
class SettingTest {

    /** The metadata stops at a list or a map, whose members an IDE reads from their type. */
    private static Stream<String> names(String prefix, Setting setting, boolean deep) {
        if (setting instanceof Setting.Group group) {
            return group.members().entrySet().stream()
                    .flatMap(member -> names(prefix + "." + member.getKey(), member.getValue(), deep));
        } else if (deep && setting instanceof Setting.Shards shards) {
            return names(prefix + ".<name>", shards.shard(), true);
        } else if (deep && setting instanceof Setting.ListOf list && list.element() instanceof Setting.Group) {
            return names(prefix + "[]", list.element(), true);
        }
        return Stream.of(prefix);
    }

    @Test
    void theMetadataDescribesEveryProperty() throws IOException {
        JsonNode properties = JsonMapper.shared()
                .readTree(Files.readString(Path.of("target/classes/META-INF/spring-configuration-metadata.json")))
                .get("properties");

        assertThat(properties
                        .valueStream()
                        .map(each -> each.get("name").asString())
                        .filter(name -> !name.startsWith("management.endpoint.partitions.")))
                .containsExactlyInAnyOrderElementsOf(
                        names("ringroute", Setting.root(), false).toList());
        assertThat(properties.values())
                .allSatisfy(each -> assertThat(each.path("description").asString(""))
                        .as(each.toString())
                        .endsWith("."));
    }

    @Test
    void theManualListsEverySetting() throws IOException {
        assertThat(Files.readString(Path.of("../docs/configuration.md")))
                .contains(names("", Setting.root(), true)
                        .map(name -> "`" + name.substring(1) + "`")
                        .toList());
    }
}
