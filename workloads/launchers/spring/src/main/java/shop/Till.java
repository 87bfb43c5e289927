package shop;

import java.io.IOException;
import org.springframework.boot.SpringApplication;

/** Says what Spring calls the application, and waits. */
public final class Till {
    private Till() {
    }

    public static void main(String[] args) throws IOException {
        String name = SpringApplication.run(Till.class, args).getEnvironment()
                .getProperty("spring.application.name", "");
        System.out.println("{\"name\": \"" + name + "\"}");
        System.in.read();
    }
}
