package example;

import java.util.List;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.data.domain.Sort;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

@SpringBootApplication
@RestController
public class Notebook {

    private final Notes notes;

    Notebook(Notes notes) {
        this.notes = notes;
    }

    public static void main(String[] args) {
        SpringApplication.run(Notebook.class, args);
    }

    @PostMapping("/notes/{text}")
    void add(@PathVariable String text) {
        Note note = new Note();
        note.text = text;
        notes.save(note);
    }

    @GetMapping("/notes")
    List<String> list() {
        return notes.findAll(Sort.by("text")).stream().map(note -> note.text).toList();
    }
}
